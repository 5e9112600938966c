"""How the sessions of a file relate to those that were there before it."""

from collections import Counter, defaultdict
from collections.abc import Collection

from itembank.delivery.models import Response, Session

# Enough to tell a copy of a file from a retake, at a cost that does not grow with the file.
SESSIONS_COMPARED = 100


def added_to(codes: Collection[str], *, since: int) -> int:
    """How many of these sessions got a response after the ledger stood at `since`."""
    return Response.objects.filter(session__code__in=codes, counter__gt=since).values("session").distinct().count()


def repeated_cohort(*, after: int) -> str | None:
    """The cohort whose answers most sessions with an id above `after` merely repeat, examinee for examinee."""
    new = dict(Session.objects.filter(pk__gt=after).order_by("pk").values_list("pk", "examinee")[:SESSIONS_COMPARED])
    earlier = list(Session.objects.filter(pk__lte=after, examinee__in=new.values()))
    if not earlier:
        return None
    answers = defaultdict(set)
    given = Response.objects.filter(session__in=[*new, *(session.pk for session in earlier)])
    for session, *answer in given.values_list("session", "item", "chosen", "score", "answered_at"):
        answers[session].add(tuple(answer))
    repeated = {
        session: old.cohort
        for old in earlier
        for session, examinee in new.items()
        if examinee == old.examinee_id and answers[session] and answers[session] <= answers[old.pk]
    }
    return Counter(repeated.values()).most_common(1)[0][0] if 2 * len(repeated) > len(new) else None
