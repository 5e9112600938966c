"""Finding the scores in a table: in one column, or in a column for each criterion, rater or reading."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from itembank.tables import Table
from itembank.tables.columns import squash
from itembank.tables.numbers import NUMBER, is_missing, plain
from raters.files import roles
from raters.rating_set import combine
from raters.scales import MAX_POINTS

RATER_WORD = "|".join(map(squash, (roles.RATER.name, *roles.RATER.aliases)))
NUMBERED_RATER = re.compile(rf"(?:(.+?)[\W_]+)??((?:{RATER_WORD}|r|j)(?:[\W_]*\d+|[\W_]+[a-z]))(?:[\W_]+(.+))?", re.I)
NOT_A_SCORE = re.compile(
    r"(^|[\W_])(total|sum|mean|average|avg|median|final|resolved|sd|age|year|id|count|words|length|seconds|minutes"
    r"|duration|weight|row|index|合計|平均)($|[\W_])|^column \d+$|^unnamed",
    re.I,
)
WORDS = re.compile(r"(?<=[a-z])(?=[A-Z])")


class ScoreColumn(NamedTuple):
    """A column of scores, with what its header says. `rater_column` holds the rater where the header does not."""

    name: str
    rater: str = ""
    rater_column: str = ""
    criterion: str = ""


def find_scores(table: Table, found: dict[str, str], free: list[str]) -> tuple[list[ScoreColumn], str]:
    """The score columns and a description of the layout. `found` maps roles to columns; `free` are the rest."""
    if "rater" in found:
        if "score" in found:
            return [ScoreColumn(found["score"], rater_column=found["rater"])], "a row for each rating"
        people = (found["examinee"], found["rater"])
        names = [name for name in score_like(table, free) if not any(describes(table, name, who) for who in people)]
        alone = len(names) == 1
        columns = [ScoreColumn(name, rater_column=found["rater"], criterion="" if alone else name) for name in names]
        layout = "a row for each rating" if alone else "a column for each criterion"
    elif columns := _paired(table, free):
        layout = "a rater column and score columns for each reading"
    else:
        names = score_like(table, free)
        columns = _numbered_raters(names) or [ScoreColumn(name, rater=name) for name in names]
        layout = "a column for each rater"
        if len(columns) < 2:
            table.require(roles.RATER)
    if not columns:
        table.require(roles.SCORE)
    return columns, layout


def score_like(table: Table, free: list[str]) -> list[str]:
    """Columns of few distinct numbers. A stray word among them is a bad cell to report, not a reason to skip one."""
    names = []
    for name in free:
        cells = table.cells[name]
        numbers = {
            label: float(plain(label).replace(",", ".")) for label in cells.labels if NUMBER.fullmatch(plain(label))
        }
        filled = cells.where(lambda label: not is_missing(label)).sum()
        few = 0 < len({round(number, 3) for number in numbers.values()}) <= MAX_POINTS + 3
        if (
            few
            and 2 * cells.where(numbers.__contains__).sum() > filled
            and not NOT_A_SCORE.search(WORDS.sub(" ", name))
        ):
            names.append(name)
    return names


def describes(table: Table, name: str, people: str) -> bool:
    """A number that is always the same for an examinee, or for a rater, is a fact about them and not a mark."""
    value, who = table.cells[name].codes, table.cells[people]
    repeats = len(table) - len(who.labels)
    chance = float(np.square(np.bincount(value) / len(value)).sum())
    telling = repeats * (1 - chance) >= 20 or (chance == 1 and repeats > 0)
    return telling and len(combine(who.codes, value)[1]) == len(who.labels)


def _numbered_raters(names: list[str]) -> list[ScoreColumn]:
    """`rater_1, rater_2`, or with a criterion on either side, `R1 style, R1 content, R2 style`."""
    matches = list(filter(None, map(NUMBERED_RATER.fullmatch, names)))
    if len({match[2] for match in matches}) < 2:
        return []
    criteria = [" ".join(filter(None, (match[1], match[3]))) for match in matches]
    alone = len(set(criteria)) == 1
    return [
        ScoreColumn(match[0], rater=match[2], criterion="" if alone else criterion)
        for match, criterion in zip(matches, criteria, strict=True)
    ]


def _paired(table: Table, free: list[str]) -> list[ScoreColumn]:
    """`rater1, score1, rater2, score2`: the same number in the headers ties a rater to their scores."""
    numbered = pd.DataFrame(
        [(name, match[1], match[0].replace(match[1], "")) for name in free if (match := _one_number(name))],
        columns=["name", "number", "rest"],
    )
    holds_rater = numbered["rest"].map(squash).isin([*roles.RATER.spellings, "rid"])
    raters = dict(zip(numbered["number"][holds_rater], numbered["name"][holds_rater], strict=True))
    scores = numbered[~holds_rater & numbered["number"].isin(raters) & numbered["name"].isin(score_like(table, free))]
    if len(raters) < 2 or set(scores["number"]) != set(raters):
        return []
    criteria = [re.sub(rf"^({RATER_WORD}|r)[\W_]+", "", rest, flags=re.I).strip(" _-.") for rest in scores["rest"]]
    return [
        ScoreColumn(name, rater_column=raters[number], criterion="" if len(set(criteria)) == 1 else criterion)
        for name, number, criterion in zip(scores["name"], scores["number"], criteria, strict=True)
    ]


def _one_number(name: str) -> re.Match[str] | None:
    return re.fullmatch(r"\D*(\d+)\D*", name)
