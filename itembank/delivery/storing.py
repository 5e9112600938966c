"""Storing responses exactly once. A session and an item name a response; a higher revision corrects it."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
from django.db import transaction
from django.db.models import FloatField, Func

from itembank.accounts.models import User
from itembank.bulk import copy_rows, look_up, read_frame
from itembank.delivery.models import CALIBRATION_JOB, Batch, Response, Session
from itembank.delivery.scoring import from_bits
from itembank.delivery.versions import find_versions
from itembank.errors import Conflict, InputError, ItembankError
from itembank.jobs.ledger import request

IDENTITY = ["session_id", "item_id", "revision"]
CONTENT = ["version_id", "chosen", "score", "seconds"]
ROWS_A_COPY = 200_000


@dataclass(frozen=True)
class Stored:
    stored: int
    repeated: int


@transaction.atomic
def store_responses(
    *, rows: pd.DataFrame, user: User | None, source: str | None, newest_versions: bool = False
) -> Stored:
    """All of `rows` or none. They have `row`, `session` and `item` (codes), `chosen` (bits) and `score`, which counts
    only where nothing is chosen; and may have `version`, `answered_at`, `revision` and `reason`."""
    if rows.empty:
        return Stored(0, 0)

    def refuse(
        frame: pd.DataFrame, field: str, message: Callable[[Any], str], error: type[ItembankError] = InputError
    ) -> None:
        for first in frame.head(1).itertuples():
            raise error(message(first), source=source, row=int(frame["row"].iloc[0]), field=field)

    rows = rows.assign(**{name: rows.get(name, default) for name, default in (("revision", 1), ("reason", ""))})
    rows = rows.join(find_versions(rows, source, newest=newest_versions))
    rows["score"] = rows["score"].where(rows["chosen"] == 0, 0)
    times = pd.to_datetime(rows.get("answered_at", pd.Series(pd.NaT, rows.index)), utc=True)
    rows["seconds"] = (times - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    refuse(
        rows[rows["chosen"].to_numpy() >> rows["options"].to_numpy() > 0],
        "chosen",
        lambda row: f"Item {row.item} has {row.options} options, so {from_bits(row.chosen)} cannot be chosen.",
    )
    refuse(
        rows[rows["score"] > rows["max_score"]],
        "score",
        lambda row: f"Item {row.item} is scored from 0 to {row.max_score}.",
    )
    refuse(rows[(rows["revision"] > 1) & (rows["reason"] == "")], "reason", lambda _: "A correction needs a reason.")

    # From here to the commit no other writer runs, so what is read below stays true.
    stamp = request(*CALIBRATION_JOB)
    session, codes = pd.factorize(rows["session"])
    found = look_up(Session, "code", codes.tolist(), ("id", "finished_at"))
    states = [found.get(code, (0, None)) for code in codes.tolist()]
    rows["session_id"] = np.array([pk for pk, _ in states])[session]
    rows["finished"] = np.array([finished is not None for _, finished in states])[session]
    refuse(rows[rows["session_id"] == 0], "session", lambda row: f"There is no session “{row.session}”. Post it first.")

    known = pd.concat([_already_stored(rows), rows[[*IDENTITY, *CONTENT]]], ignore_index=True)
    repeated = known.duplicated(IDENTITY).to_numpy()[-len(rows) :]
    if repeated.any():
        refuse(
            rows[repeated & ~known.duplicated([*IDENTITY, *CONTENT]).to_numpy()[-len(rows) :]],
            "item",
            lambda row: (
                f"This session already has another response to item {row.item}. A retake is a new session "
                "(in a file, a new cohort or session column); a correction is the next revision, with a reason."
            ),
            Conflict,
        )
    new = rows[~repeated]
    refuse(new[new["finished"] & (new["revision"] == 1)], "session", lambda _: "This session is finished.", Conflict)
    if len(corrections := new[new["revision"] > 1]):
        previous = pd.MultiIndex.from_frame(corrections[IDENTITY].assign(revision=corrections["revision"] - 1))
        orphans = corrections[~previous.isin(pd.MultiIndex.from_frame(known[IDENTITY]))]
        refuse(orphans, "revision", lambda row: f"There is no revision {row.revision - 1} to correct.")

    if new.empty:
        transaction.set_rollback(True)  # nothing to recalibrate
    else:
        _copy(new, times[~repeated], stamp)
        Batch.objects.create(stamp=stamp, source=source or "API", responses=len(new), user=user)
    return Stored(len(new), len(rows) - len(new))


def _already_stored(rows: pd.DataFrame) -> pd.DataFrame:
    stored = Response.objects.filter(
        session__in=rows["session_id"].unique().tolist(), item__in=rows["item_id"].unique().tolist()
    )
    seconds = Func("answered_at", template="date_part('epoch', %(expressions)s)", output_field=FloatField())
    columns = dict.fromkeys([*IDENTITY, *CONTENT], "int64") | {"score": "float64", "seconds": "float64"}
    return read_frame(stored.annotate(seconds=seconds), columns).fillna({"score": 0})


def _copy(rows: pd.DataFrame, times: "pd.Series[pd.Timestamp]", stamp: int) -> None:
    plain = ["session_id", "item_id", "version_id", "revision", "reason", "chosen"]
    for start in range(0, len(rows), ROWS_A_COPY):
        part, moments = rows.iloc[start : start + ROWS_A_COPY], times.iloc[start : start + ROWS_A_COPY]
        score = np.where(part["chosen"] == 0, part["score"].to_numpy(object), None)  # type: ignore[call-overload]
        text = np.datetime_as_string(moments.to_numpy("datetime64[us]"), timezone="UTC")
        answered_at = np.where(moments.isna(), None, text)  # type: ignore[call-overload]
        columns = (*(part[name].tolist() for name in plain), score.tolist(), answered_at.tolist(), repeat(stamp))
        copy_rows(Response, [*plain, "score", "answered_at", "stamp"], zip(*columns, strict=False))
