"""Ratings from a CSV or XLSX table in any layout, as a row a rating."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from itembank.errors import InputError
from itembank.tables import Ids, Source, Table, read_table
from itembank.tables.columns import squash
from itembank.tables.numbers import NUMBER, is_missing
from raters.files import roles
from raters.files.finding import find_roles
from raters.files.layouts import ScoreColumn, find_scores
from raters.files.options import ReadingOptions
from raters.rating_set import REASON_LENGTH

WHOLE_NUMBER = re.compile(r"\d+(\.0+)?")


def read_spreadsheet(source: Source, options: ReadingOptions) -> tuple[pd.DataFrame, list[str]]:
    """The ratings, indexed by file row and with the `column` that each score stood in, and notes on the reading."""
    if unknown := set(options.columns) - {role.name for role in roles.ROLES}:
        raise InputError(f"“{min(unknown)}” is not one of {', '.join(role.name for role in roles.ROLES)}.")
    table = read_table(source, roles.ROLES, options.columns)
    ignored = set(map(squash, options.ignore))
    table = replace(table, cells={name: cells for name, cells in table.cells.items() if squash(name) not in ignored})
    found = find_roles(table)
    columns, layout = find_scores(table, found, [name for name in table.columns if name not in found.values()])

    scores = {column.name: _scores(table, column.name, options) for column in columns}
    scored = ~np.isnan(np.column_stack(list(scores.values()))).all(axis=1)
    if not scored.any():
        raise table.error("Every score is missing.")
    # A correction that withdraws a rating has no score of its own.
    keep = scored | ~table.missing(found["condition"]) if "condition" in found else scored
    blank = sum(int(np.isnan(values).sum()) for values in scores.values())
    table = table.select(keep)
    shared = _describe_rows(table, found, options)
    parts = [_ratings_in(table, column, scores[column.name][keep], shared) for column in columns]
    labelled = [name for name, dtype in parts[0].dtypes.items() if dtype == "category"]
    frame = pd.concat([part.drop(columns=labelled) for part in parts])
    frame = frame.assign(**{str(name): union_categoricals([part[name] for part in parts]) for name in labelled})

    used = {*found.values(), *scores, *(column.rater_column for column in columns)}
    notes = [f"The file has {layout}, with scores in {_listing(list(scores))}."]
    notes.append("Columns: " + ", ".join(f"{role} “{name}”" for role, name in found.items() if role != "score") + ".")
    if unused := [name for name in table.columns if name not in used]:
        notes.append(f"Not used: {_listing(unused)}.")
    if blank:
        notes.append(f"Score cells that are blank or marked as missing: {blank:,}.")
    return frame.sort_index(kind="stable"), [*table.notes, *notes]


def _scores(table: Table, name: str, options: ReadingOptions) -> np.ndarray:
    missing = {code.casefold() for code in options.missing}
    cells = table.cells[name].mapped(lambda cell: "" if cell.casefold() in missing else cell)
    try:
        scores = replace(table, cells={name: cells}).numbers(name)
    except InputError as error:
        error.message += " If it is a code for a script with no score, list it as a missing code (--missing)."
        raise
    numbers = [float(code.replace(",", ".")) for code in missing if NUMBER.fullmatch(code)]
    return np.where(np.isin(scores, numbers), np.nan, scores)


def _describe_rows(table: Table, found: dict[str, str], options: ReadingOptions) -> pd.DataFrame:
    rows = pd.DataFrame(index=table.rows)
    for role in ("examinee", "task", "criterion", "group"):
        ids = _ids(table, found[role], allow_blank=role != "examinee") if role in found else _constant("", len(table))
        rows[role] = _categorical(ids.mapped(lambda id_: "" if is_missing(id_) else id_) if role == "group" else ids)
    for role in ("slot", "id", "supersedes", "condition"):
        if role in found:
            rows[role] = _categorical(table.ids(found[role], allow_blank=role != "slot"))
    if "reason" in found and "supersedes" in found:
        rows["reason"] = _categorical(table.cells[found["reason"]].mapped(lambda reason: reason[:REASON_LENGTH]))
    rows["attempt"] = 1
    if "attempt" in found:
        attempt = np.nan_to_num(table.numbers(found["attempt"]), nan=1)
        if (bad := ~np.isin(attempt, np.arange(1000))).any():
            message = "An attempt is a whole number below 1,000."
            raise table.error(message, index=int(bad.argmax()), column=found["attempt"])
        rows["attempt"] = attempt.astype(np.int64)
    if "time" in found:
        name = found["time"]
        if "clock" in found and not any(":" in label for label in table.cells[name].labels):
            codes, stamps = pd.factorize(table.text(name) + " " + table.text(found["clock"]))
            table = replace(table, cells={name: Ids(codes, [stamp.strip() for stamp in stamps])})
        rows["rated_at"] = table.times(name, zone=options.zone, day_first=options.day_first)
    for role in {"slot", "time"}.intersection(found):
        missing = table.missing(found[role]) if role == "slot" else rows["rated_at"].isna().to_numpy()
        if missing.any():
            raise table.error("This rating has no time.", index=int(missing.argmax()), column=found[role])
    return rows


def _ratings_in(table: Table, column: ScoreColumn, scores: np.ndarray, shared: pd.DataFrame) -> pd.DataFrame:
    keep = ~np.isnan(scores)
    if "condition" in shared:
        keep |= (shared["condition"] != "").to_numpy()
    count = int(keep.sum())
    if column.rater_column:
        rater = replace(table, cells={column.rater_column: table.cells[column.rater_column]}).select(keep)
        raters = _ids(rater, column.rater_column)
    else:
        raters = _constant(column.rater, count)
    part: pd.DataFrame = shared[keep].assign(
        score=scores[keep], rater=_categorical(raters), column=_categorical(_constant(column.name, count))
    )
    if column.criterion:
        if shared["criterion"].cat.categories.tolist() != [""]:
            part["task"] = part["criterion"] if (part["task"] == "").all() else part["task"]
        part["criterion"] = _categorical(_constant(column.criterion, count))
    return part


def _ids(table: Table, column: str, *, allow_blank: bool = False) -> Ids:
    """Among numbered ids, `8.0` is `8` after a trip through a statistics package, and `NA` is nobody."""
    ids = table.ids(column, allow_blank=allow_blank)
    others = [label for label in ids.labels if not label.isdecimal()]
    missing = {label for label in others if not WHOLE_NUMBER.fullmatch(label)}
    if not others or len(missing) == len(ids.labels) or not all(map(is_missing, missing)):
        return ids
    if missing and not allow_blank:
        raise table.error("The id is missing.", index=int(ids.where(is_missing).argmax()), column=column)
    return ids.mapped(lambda id_: id_.partition(".")[0])


def _constant(label: str, count: int) -> Ids:
    return Ids(np.zeros(count, dtype=np.int8), [label])


def _categorical(ids: Ids) -> pd.Categorical:
    return pd.Categorical.from_codes(ids.codes, pd.Index(ids.labels, dtype="str"))


def _listing(names: list[str]) -> str:
    shown = [f"“{name}”" for name in names]
    return ", ".join(shown) if len(shown) <= 8 else f"{', '.join(shown[:3])} … {shown[-1]} ({len(shown)} columns)"
