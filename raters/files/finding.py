"""Which column holds what: by its name, checked against its cells where the name could mislead."""

import re
from itertools import filterfalse, islice

import pandas as pd

from itembank import limits
from itembank.tables import ColumnRole, Table
from itembank.tables.columns import squash
from itembank.tables.numbers import is_missing
from raters.analysis.rating_set import CONDITIONS
from raters.engine.grouping import distinct_rows
from raters.files import roles
from raters.files.layouts import describes, distinct, marks_in, score_like, shares_scale

MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
# With those that lack a year or are in another language, which as slots' labels would sort wrongly.
DATE = re.compile(
    r"\d[-/.年]\s?\d+[-/.月]\s?\d|^\d{8}|^[3-6]\d{4}\b|[a-z]{3}.*\d{4}|\d-[a-z]{3}-\d|\d\.? \w+\.? \d{4}"
    rf"|^\d\d?[-. ]*{MONTH}|^{MONTH}[a-z]*[-. ]*\d|^\d\d?/\d\d?(?: |$)|\d月\d",
    re.IGNORECASE,
)
CRITERIA_CORRELATE = 0.3  # at least, which drift over blocks of scripts does not reach
MOST_ESSAYS = 20  # of one examinee
CLOCK = re.compile(r"\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?")


def find_roles(table: Table) -> dict[str, str]:
    """The column of each role that has one. The role `clock` is a time of day that completes the date in `time`."""
    found: dict[str, str] = {}
    for role in roles.ROLES:
        name = table.find(role)
        if (
            name
            and name not in found.values()
            and (role in (roles.SCORE, roles.RATER) or not all(map(is_missing, table.cells[name].labels)))
        ):
            found[role.name] = name
    if "examinee" not in found:
        found["examinee"] = _unnamed_examinee(table, found)
    for role_name in [name for name in found if name not in table.named]:
        if _misleads(table, role_name, found):
            del found[role_name]
    if "task" not in found and (essay := _numbers_essays(table, found)):
        found["task"] = essay
    _sort_out_times(table, found)
    return found


def holds_dates(table: Table, name: str) -> bool:
    labels = _some_labels(table, name)
    return bool(labels) and all(DATE.search(label) and len(label) < 60 and not label.isdecimal() for label in labels)


def _some_labels(table: Table, name: str) -> list[str]:
    return list(islice(filterfalse(is_missing, table.cells[name].labels), 1000))


def _numbers_essays(table: Table, found: dict[str, str]) -> str | None:
    """Beside a column of examinees, an `essay` that takes a few values is the task."""
    name = table.find(ColumnRole("essay"))
    if name is None or name in found.values() or "score" not in found or table.missing(name).any():
        return None
    labels = table.cells[name].labels
    few = len(labels) <= min(MOST_ESSAYS, len(table.cells[found["examinee"]].labels) / 2)
    return name if few and max(map(len, labels)) <= limits.ID_LENGTH else None


def _unnamed_examinee(table: Table, found: dict[str, str]) -> str:
    """The one other column of ids, or else whatever is rated."""
    free = [name for name in table.columns if name not in found.values()]
    spare = [name for name in free if re.fullmatch(r"\D*id|name", squash(name))]
    if len(spare) == 1:
        return spare[0]
    is_row_number = "id" in found and "rater" in found and len(table.cells[found["id"]].labels) == len(table)
    if "id" in found and not is_row_number:
        return found.pop("id")
    if squash(found.get("criterion", "")).startswith("item"):
        return found.pop("criterion")
    return table.require(roles.EXAMINEE)


def _misleads(table: Table, role: str, found: dict[str, str]) -> bool:
    """A rubric may have criteria called “language”, “task”, “value” and “order”, and “grade” may be a school year."""
    name = found[role]
    free = [other for other in table.columns if other not in found.values()]
    if role == "condition":
        return not set(table.cells[name].labels) <= {"", *CONDITIONS}
    if role == "adjudication":
        return not {label.casefold() for label in table.cells[name].labels} <= roles.YES | roles.NO
    if role == "reason":
        return table.find(roles.SUPERSEDES) is None
    if role == "score":
        others = score_like(table, free)
        if squash(name) == "value":
            marks = [other for other in others if not describes(table, other, found["examinee"])]
            if len(marks) > 1 and shares_scale(table, name, marks):
                return True
        return "rater" not in found or bool(others and describes(table, name, found["examinee"]))
    if role not in ("group", "task", "criterion", "slot") or "rater" not in found or "score" in found:
        return False
    if not score_like(table, [name]):
        return False
    if role == "slot":
        return squash(name) in ("order", "sequence") and _is_no_order(table, name, found, free)
    examinee, cells = table.cells[found["examinee"]], table.cells[name]
    filled = ~table.missing(name)
    varies = len(distinct_rows(examinee.codes[filled], cells.codes[filled])[1]) > len(
        set(examinee.codes[filled].tolist())
    )
    if role == "group":
        return varies or (len(examinee.labels) == len(table) and len(cells.labels) > 2 and squash(name) == "language")
    # Raters differ on a mark, but not on which task an examinee did, unless they share out an examinee's tasks.
    readings, scripts = (distinct(table, found["examinee"], other) for other in (found["rater"], name))
    return readings > 0.99 * len(table) and varies and scripts % len(examinee.labels) > 0


def _is_no_order(table: Table, name: str, found: dict[str, str], free: list[str]) -> bool:
    """An order gives each of a rater's scripts, or each reading of a script, its own place. Marks go together."""
    parts = [found[role] for role in ("task", "criterion", "attempt") if role in found]
    repeats = all(distinct(table, found[who], *parts, name) < 0.95 * len(table) for who in ("rater", "examinee"))
    others = score_like(table, free)
    if not (repeats and shares_scale(table, name, others)):
        return False
    marks = pd.DataFrame({each: pd.Series(table.text(each)).map(marks_in(table, each)) for each in (name, *others)})
    if not marks.corr("spearman")[name][others].max() > CRITERIA_CORRELATE:
        raise table.error(
            f"This could be a criterion or the order of rating. Name it as the slot (--column slot={name}), "
            "or give the criterion another name.",
            column=name,
        )
    return True


def _sort_out_times(table: Table, found: dict[str, str]) -> None:
    """A column called `time` or `day` may hold dates, slots, the time of day or how long the rating took."""
    names = [found.pop(role) for role in ("slot", "time") if role in found]
    names += [name for name in table.columns if squash(name) in ("time", "date") and name not in names]
    for name in names:
        labels = _some_labels(table, name)
        if labels and all(map(CLOCK.fullmatch, labels)):
            found.setdefault("clock", name)
        elif any(map(DATE.search, labels)):
            found.setdefault("time", name)
        elif labels and not any(re.fullmatch(r"\d*[.,]\d*[1-9]\d*", label) for label in labels):
            found.setdefault("slot", name)
    if "clock" in found and "time" not in found:
        raise table.error("These are times of day with no date. Add the date.", column=found["clock"])
