"""Finding the scores in a table: in one column, or in a column for each criterion, rater or reading."""

import re
from collections.abc import Collection
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from itembank.tables import Table
from itembank.tables.columns import BACKGROUND, squash
from itembank.tables.numbers import is_missing, parse_number, plain
from raters.analysis.scales import MAX_POINTS
from raters.engine.grouping import distinct_rows
from raters.files import roles

RATER_WORD = "|".join(map(squash, (roles.RATER.name, *roles.RATER.aliases)))
NUMBERED_RATER = re.compile(rf"(?:(.+?)[\W_]+)??((?:{RATER_WORD}|r|j)(?:[\W_]*\d+|[\W_]+[a-z]))(?:[\W_]+(.+))?", re.I)
NOT_A_SCORE = re.compile(
    r"(^|[\W_])(total|sum|mean|average|avg|median|final|resolved|sd|age|year|id|count|seconds|minutes"
    r"|duration|weight|row|index|合計|平均)($|[\W_])|^column \d+$|^unnamed",
    re.I,
)
# Facts about a script, or criteria where they are marked like the rest: “sentence length”, “choice of words”.
SIZE = re.compile(r"(^|[\W_])(words|length)($|[\W_])", re.I)
WORDS = re.compile(r"(?<=[a-z])(?=[A-Z])")
READING = re.compile(r"(.*?)(?<![^\W_])(first|second|third|[a-d])(?![^\W_])(.*)", re.I)
TIMED = set(roles.TIME.spellings)
DATED = {name for name in TIMED if "time" not in name.replace("timestamp", "").replace("datetime", "")}
FEWEST_FOR_TOTAL = 10  # rows, below which a column may add up the others by chance


class ScoreColumn(NamedTuple):
    """A column of scores, with what its header says. `rater_column` holds the rater where the header does not."""

    name: str
    rater: str = ""
    rater_column: str = ""
    criterion: str = ""
    time_column: str = ""


def find_scores(
    table: Table, found: dict[str, str], free: list[str], criteria: Collection[str] = ()
) -> tuple[list[ScoreColumn], str]:
    """The score columns and a description of the layout. `found` maps roles to columns; `free` are the rest.

    A column that bears the name of one of the known `criteria` is that criterion, even alone or with one value.
    """
    known = {squash(criterion): criterion for criterion in criteria}
    if "rater" in found:
        if "score" in found:
            return [ScoreColumn(found["score"], rater_column=found["rater"])], "a row for each rating"
        about = [[found["examinee"]], [found["rater"]]]
        if "task" in found:
            about.append([found["examinee"], found["task"]])
        names = [name for name in score_like(table, free) if not any(describes(table, name, *who) for who in about)]
        names = _without_totals(table, names)
        names = [name for name in free if name in names or squash(name) in known] or list(
            filter(None, [table.find(roles.TOTAL)])
        )
        alone = len(names) == 1 and squash(names[0]) not in known
        criterion = {name: "" if alone else known.get(squash(name), name) for name in names}
        columns = [ScoreColumn(name, rater_column=found["rater"], criterion=criterion[name]) for name in names]
        layout = "a row for each rating" if alone else "a column for each criterion"
    elif columns := _paired(table, free):
        layout = "a rater column and score columns for each reading"
    else:
        background = set(BACKGROUND.spellings)
        names = _without_totals(table, [name for name in score_like(table, free) if squash(name) not in background])
        columns = _numbered_raters(names) or [ScoreColumn(name, rater=name) for name in names if not _is_size(name)]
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
        numbers = marks_in(table, name)
        filled = cells.where(lambda label: not is_missing(label)).sum()
        few = 0 < len({round(number, 3) for number in numbers.values()}) <= MAX_POINTS + 3
        if (
            few
            and 2 * cells.where(numbers.__contains__).sum() > filled
            and not NOT_A_SCORE.search(WORDS.sub(" ", name))
        ):
            names.append(name)
    marks = [name for name in names if not _is_size(name)]
    return [name for name in names if name in marks or shares_scale(table, name, marks)]


def marks_in(table: Table, name: str) -> dict[str, float]:
    """The value of each of a column's labels that is a number."""
    labels = table.cells[name].labels
    return {label: mark for label in labels if (mark := parse_number(label, decimal_comma=True)) is not None}


def shares_scale(table: Table, name: str, others: list[str]) -> bool:
    """Whether most of a column's values are also scores in the others."""
    scores = {plain(label) for other in others for label in table.cells[other].labels if not is_missing(label)}
    shared = table.cells[name].where(lambda label: plain(label) in scores).sum()
    return bool(shared > 0.9 * (~table.missing(name)).sum())


def _is_size(name: str) -> bool:
    return bool(SIZE.search(WORDS.sub(" ", name)))


def _without_totals(table: Table, names: list[str]) -> list[str]:
    """Drop a column that is the sum or mean of the others, whatever it is called."""
    if len(names) < 3 or not all(table.is_numeric(name) for name in names):
        return names
    top = table.select(np.arange(len(table)) < 2000)
    values = np.column_stack([top.numbers(name) for name in names]).clip(-1e9, 1e9)
    sums, counts = np.nansum(values, axis=1), np.isfinite(values).sum(axis=1)
    # A row of equal marks would make each of them the mean of the rest.
    telling = (counts > 2) & (np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1))
    for name, own in zip(names, values.T, strict=True):
        rows = telling & np.isfinite(own)
        rest = (sums - own)[rows]
        if rows.sum() >= FEWEST_FOR_TOTAL and any(
            (np.abs(own[rows] - summary) < 0.051).all() for summary in (rest, rest / (counts[rows] - 1))
        ):
            return [other for other in names if other != name]
    return names


def distinct(table: Table, *names: str) -> int:
    """How many combinations of these columns' values occur."""
    return _count(_combinations(table, *names))


def _count(codes: NDArray[np.integer]) -> int:
    return int(np.count_nonzero(np.bincount(codes)))


def _combinations(table: Table, *names: str) -> NDArray[np.integer]:
    return reduce(lambda so_far, more: distinct_rows(so_far, more)[0], (table.cells[name].codes for name in names))


def describes(table: Table, name: str, *who: str) -> bool:
    """A number that is always the same for an examinee, a script or a rater is a fact about them and not a mark."""
    value, owner = table.cells[name].codes, _combinations(table, *who)
    count = _count(owner)
    repeats = len(table) - count
    chance = float(np.square(np.bincount(value) / len(value)).sum())
    telling = repeats * (1 - chance) >= 20 or (chance == 1 and repeats > 0)
    return telling and len(distinct_rows(owner, value)[1]) == count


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
    """`rater1, score1, date1, rater2, …`: a number or letter in the headers ties a reading's columns together."""
    readings = {name: reading for name in free if (reading := _reading(name))}
    rank = {spelling: place for place, spelling in enumerate([*roles.RATER.spellings, "rid"])}
    named = [(rank[squash(rest)], key, name) for name, (key, rest) in readings.items() if squash(rest) in rank]
    raters = {key: name for _, key, name in sorted(named, reverse=True)}  # an id goes before a name
    if len(raters) < 2:
        return []
    own = {name: (key, _without_rater(rest)) for name, (key, rest) in readings.items() if name != raters.get(key, name)}
    times = {key: name for name, (key, rest) in own.items() if squash(rest) in DATED and not table.is_numeric(name)}
    scores = {name: own[name] for name in score_like(table, list(own)) if squash(own[name][1]) not in TIMED}
    if {key for key, _ in scores.values()} != set(raters):
        return []
    alone = len({criterion for _, criterion in scores.values()}) == 1
    timed = times.keys() == raters.keys()
    return [
        ScoreColumn(name, "", raters[key], "" if alone else criterion, times[key] if timed else "")
        for name, (key, criterion) in scores.items()
    ]


def _reading(name: str) -> tuple[str, str] | None:
    """Which reading a header belongs to, and the rest of the header."""
    spaced = WORDS.sub(" ", name)
    match = re.fullmatch(r"(\D*)(\d+)(?:st|nd|rd|th)?(\D*)", name) or READING.fullmatch(spaced)
    return (match[2].lower(), match[1] + match[3]) if match else None


def _without_rater(rest: str) -> str:
    return re.sub(rf"^({RATER_WORD}|r)[\W_]+", "", rest.strip(" _-."), flags=re.I).strip(" _-.")
