"""The tables of a published fit or of a release, in and out of the database.

Each table is sorted by a whole-number `key`, which the API pages by. A key of `abilities` or `severity` names the same
row in every fit, so a reader who pages on through a refit neither skips a row nor meets one twice.
"""

import io
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

import numpy as np
import pandas as pd
from django.db.models import QuerySet

from itembank.db.bulk import look_up
from itembank.delivery.models import Examinee
from raters.analysis.rating_set import LAST_ATTEMPT, sitting_keys
from raters.analysis.tabulation import Analysis
from raters.engine.design import rank_within
from raters.models import Fit, Rater
from raters.reporting.sentences import ALERT_COLUMNS, worded

PART_ROWS = 20_000
SLOTS_EACH = 1000  # room in a key for a rater's slots
ROWS_A_SITTING = {"abilities": 1, "marks": 1_000_000, "subscores": 10_000}  # room in a key, in tables by examinee


class HasTables(Protocol):
    @property
    def parts(self) -> Any: ...


def _keyed(name: str, table: pd.DataFrame) -> pd.DataFrame:
    if name == "severity":
        found = look_up(Rater, "code", table["rater"].unique(), ["id"])
        keys = table["rater"].map({code: pk * SLOTS_EACH for code, (pk,) in found.items()}) + table["slot"]
        return table.assign(key=keys).sort_values("key")
    if name in ROWS_A_SITTING:
        table = table.assign(key=sitting_keys(table)).sort_values("key", kind="stable")
        return table.assign(key=table["key"] * ROWS_A_SITTING[name] + rank_within(table["key"].to_numpy()))
    return table.assign(key=np.arange(len(table)) + 1)


def store_tables(owner: HasTables, tables: Mapping[str, pd.DataFrame]) -> None:
    for name, given in tables.items():
        table = _keyed(name, given)
        for start in range(0, max(len(table), 1), PART_ROWS):
            part, data = table.iloc[start : start + PART_ROWS].reset_index(drop=True), io.BytesIO()
            part.to_feather(data)
            owner.parts.create(table=name, last_key=part["key"].iloc[-1] if len(part) else 0, data=data.getvalue())


def _join(parts: QuerySet[Any]) -> pd.DataFrame:
    frames = [pd.read_feather(io.BytesIO(data)) for data in parts.values_list("data", flat=True)]
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=["key"])


def has_table(owner: HasTables, name: str) -> bool:
    return bool(owner.parts.filter(table=name).exists())


def read_table(owner: HasTables, name: str) -> pd.DataFrame:
    """The whole table. Its `examinee` column, if it has one, holds primary keys: see `with_examinee_codes`."""
    return _join(owner.parts.filter(table=name).order_by("last_key"))


def read_rows(owner: HasTables, name: str, *, after: int = 0, limit: int) -> pd.DataFrame:
    """The first rows whose key is above `after`. `limit` is at most `PART_ROWS`."""
    rows = _join(owner.parts.filter(table=name, last_key__gt=after).order_by("last_key")[:2])
    return rows[rows["key"] > after].head(limit)


def rows_of_examinee(owner: HasTables, name: str, pk: int) -> pd.DataFrame:
    span = (LAST_ATTEMPT + 1) * ROWS_A_SITTING[name]
    rows = read_rows(owner, name, after=pk * span - 1, limit=PART_ROWS)
    return rows[rows["key"] // span == pk]


def rows_about(fit: Fit, name: str, column: str, code: str) -> pd.DataFrame:
    """The rows of one `rater`, or of one `examinee`'s attempts."""
    if column == "rater":
        table = read_table(fit, name)
        return table[table["rater"] == code]
    return rows_of_examinee(fit, name, Examinee.objects.filter(code=code).values_list("pk", flat=True).first() or 0)


def with_examinee_codes(table: pd.DataFrame) -> pd.DataFrame:
    if "examinee" not in table or table.empty:
        return table
    keys = table["examinee"]
    wanted = {"pk__in": keys.tolist()} if len(keys) <= PART_ROWS else {"pk__range": (keys.min(), keys.max())}
    return table.assign(examinee=keys.map(dict(Examinee.objects.filter(**wanted).values_list("pk", "code"))))


class _Tables(Mapping[str, pd.DataFrame]):
    """Reads each table when it is first wanted."""

    def __init__(self, fit: Fit, read: dict[str, pd.DataFrame]) -> None:
        self.fit, self.read = fit, read

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self.read:
            self.read[name] = with_examinee_codes(
                read_table(self.fit, name).drop(columns=["key", "rating"], errors="ignore")
            )
        return self.read[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.fit.parts.values_list("table", flat=True).distinct())

    def __len__(self) -> int:
        return sum(1 for _ in self)


def stored_analysis(fit: Fit) -> Analysis:
    """With the assessment's standing alerts, whichever tier the estimates come from."""
    standing = fit.assessment.alerts.standing().order_by("pk").values_list("rater__code", *ALERT_COLUMNS[1:])
    alerts = pd.DataFrame([(code or "", *rest) for code, *rest in standing], columns=ALERT_COLUMNS)
    return Analysis(worded(fit.summary), _Tables(fit, {"alerts": alerts}))
