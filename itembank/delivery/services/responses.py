"""Storing responses exactly once. A session and an item name a response; a higher revision corrects it."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from django.db import connection, transaction

from itembank import limits
from itembank.accounts.models import User
from itembank.counts import Stored
from itembank.db.bulk import copy_rows, look_up
from itembank.delivery.jobs import CALIBRATION
from itembank.delivery.models import Batch, Response, Session
from itembank.delivery.scoring import from_bits
from itembank.delivery.selectors.versions import Version, Versions
from itembank.delivery.services.erased import ALIAS_PREFIX, SESSIONS, barred
from itembank.errors import Conflict, InputError
from itembank.jobs.ledger import request

IDENTITY = ("session_id", "item_id", "revision")
CONTENT = ("version_id", "chosen", "score", "answered_at")
# A table that is filling has stale statistics. Asked for a list of sessions, PostgreSQL would read all of it each time.
EARLIER = f"""
    SELECT earlier.* FROM unnest(%s::bigint[]) AS wanted, LATERAL (
        SELECT {", ".join(IDENTITY + CONTENT)} FROM delivery_response WHERE session_id = wanted OFFSET 0
    ) AS earlier
"""


class NewResponse(NamedTuple):
    row: int
    session: str
    item: str
    version: int | None
    chosen: int  # bits
    score: int | None  # counts only where nothing is chosen
    answered_at: datetime | None = None
    revision: int = 1
    reason: str = ""


@transaction.atomic
def store_responses(
    *, responses: Iterable[NewResponse], user: User | None, source: str | None, newest_versions: bool = False
) -> Stored:
    """All or none. `source` names a file; without one they came by the API."""
    # From here to the commit no other writer runs, so what is read below stays true.
    counter = request(CALIBRATION)
    remaining, stored, given, erased = iter(responses), 0, 0, 0
    while sent := list(islice(remaining, limits.BATCH_ROWS)):
        part = _without_erased(sent)
        erased += len(sent) - len(part)
        versions = Versions((response.item for response in part), source, newest=newest_versions)
        new = [(*row, counter) for row in _new_rows(part, versions, source)]
        copy_rows(Response, (*IDENTITY, *CONTENT, "reason", "counter"), new)
        stored, given = stored + len(new), given + len(part)
    if stored:
        Batch.objects.create(counter=counter, source=source or "API", responses=stored, user=user)
    else:
        transaction.set_rollback(True)  # nothing to recalibrate
    return Stored(stored, given - stored, erased)


def _without_erased(part: list[NewResponse]) -> list[NewResponse]:
    """An erased session's id is barred unless a session of somebody else has taken it since."""
    if not (erased := barred(SESSIONS, (response.session for response in part))):
        return part
    standing = dict(Session.objects.filter(code__in=erased).values_list("code", "examinee__code"))
    # Where erasure left the id as it was, the session is still there, under the alias.
    erased -= {code for code, examinee in standing.items() if not examinee.startswith(ALIAS_PREFIX)}
    return [response for response in part if response.session not in erased]


def _new_rows(part: Sequence[NewResponse], versions: Versions, source: str | None) -> Iterator[tuple[object, ...]]:
    sessions = look_up(Session, "code", {response.session for response in part}, ("id", "finished_at"))
    with connection.cursor() as cursor:
        cursor.execute(EARLIER, [[pk for pk, _ in sessions.values()]])
        known = {row[: len(IDENTITY)]: row[len(IDENTITY) :] for row in cursor.fetchall()}

    for response in part:
        row, code, item, number, chosen, score, answered_at, revision, reason = response
        version = versions.find(item, number, row)
        _check(response, version, source)
        if code not in sessions:
            raise InputError(f"There is no session “{code}”. Post it first.", source=source, row=row, field="session")
        session, finished = sessions[code]
        identity = (session, version.item_id, revision)
        content = (version.pk, chosen, None if chosen else score, answered_at)
        if identity in known:
            if known[identity] == content:
                continue
            message = (
                f"This session already has another response to item {item}. A retake is a new session (in a file, "
                "a new cohort or session); a correction is the next revision, with a reason."
            )
            raise Conflict(message, source=source, row=row, field="item")
        if revision == 1 and finished:
            raise Conflict("This session is finished.", source=source, row=row, field="session")
        if revision > 1 and (session, version.item_id, revision - 1) not in known:
            raise InputError(f"There is no revision {revision - 1} to correct.", row=row, field="revision")
        known[identity] = content
        yield (*identity, *content, reason)


def _check(response: NewResponse, version: Version, source: str | None) -> None:
    if response.chosen >> version.options:
        field = "chosen"
        message = (
            f"Item {response.item} has {version.options} options, so {from_bits(response.chosen)} cannot be chosen."
        )
    elif (response.score or 0) > version.max_score:
        field, message = "score", f"Item {response.item} is scored from 0 to {version.max_score}."
    elif response.revision > 1 and not response.reason:
        field, message = "reason", "A correction needs a reason."
    else:
        return
    raise InputError(message, source=source, row=response.row, field=field)
