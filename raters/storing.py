"""The one way that ratings get into the database."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from operator import attrgetter
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from itembank.accounts.models import User
from itembank.bulk import copy_rows, ids_by_code, look_up
from itembank.delivery.models import Examinee
from itembank.errors import Conflict, InputError, ItembankError
from itembank.jobs.ledger import request
from raters.jobs import QUICK_FIT
from raters.models import Assessment, Batch, Rater, Rating
from raters.rating_set import CONDITIONS, Item
from raters.selectors import stored_ratings
from raters.slots import in_the_future

EARLIEST = datetime(1971, 1, 1, tzinfo=UTC)
CLOCK_SKEW = timedelta(minutes=15)  # by which a sender's clock may be ahead of ours


class NewRating(NamedTuple):
    """A rating as its sender knows it. `row` is its place in the batch or file, for messages."""

    id: str
    examinee: str
    rater: str
    score: float | None
    rated_at: datetime | None
    task: str = ""
    criterion: str = ""
    attempt: int = 1
    condition: str = ""
    slot: str = ""
    supersedes: str | None = None
    reason: str = ""
    adjudication: bool = False
    row: int | None = None


CONTENT = NewRating._fields[1:-1]


class Stored(NamedTuple):
    stored: int
    already_stored: int

    def __str__(self) -> str:
        return f"Stored {self.stored:,} ratings." + f" {self.already_stored:,} were there already." * bool(
            self.already_stored
        )


@transaction.atomic
def store_ratings(*, batches: Mapping[Assessment, Sequence[NewRating]], user: User | None, source: str = "") -> Stored:
    """Store all of the ratings or none, and ask for a refit. One that is already there, unchanged, is passed over."""
    everything = [rating for ratings in batches.values() for rating in ratings]
    try:
        # Writers to one assessment take turns, so that what one finds to be new still is when it writes.
        locked = Assessment.objects.filter(pk__in=[each.pk for each in batches]).select_for_update(no_key=True)
        assessments = list(locked.order_by("pk"))
        examinees = ids_by_code(Examinee, map(attrgetter("examinee"), everything))
        raters = ids_by_code(Rater, map(attrgetter("rater"), everything))
        stored = sum(_store(each, batches[each], examinees, raters, user, source) for each in assessments)
    except ItembankError as error:
        error.source = source or None
        raise
    return Stored(stored, len(everything) - stored)


def _store(
    assessment: Assessment,
    ratings: Sequence[NewRating],
    examinees: dict[str, int],
    raters: dict[str, int],
    user: User | None,
    source: str,
) -> int:
    scores = _check(assessment, ratings)
    known = look_up(Rating, "external_id", {rating.id for rating in ratings}, CONTENT, assessment=assessment.pk)
    new = []
    for rating, score in zip(ratings, scores, strict=True):
        content = (examinees[rating.examinee], raters[rating.rater], score, *rating[4:-1])
        if rating.id not in known:
            known[rating.id] = content
            new.append(rating)
        elif known[rating.id] != content:
            field = next(name for name, old, now in zip(CONTENT, known[rating.id], content, strict=True) if old != now)
            message = f"The id “{rating.id}” is taken by a rating with another {field}. A correction needs a new id."
            raise Conflict(message, row=rating.row, field=field)
    if not new:
        return 0
    new = _originals_first(assessment, new)
    counter = request(QUICK_FIT.name, assessment.pk)
    total = stored_ratings(assessment) + len(new)
    Batch.objects.create(
        assessment=assessment, counter=counter, ratings=len(new), total=total, user=user, source=source[:255]
    )
    rows = ((assessment.pk, counter, rating.id, *known[rating.id]) for rating in new)
    copy_rows(Rating, ("assessment", "counter", "external_id", *CONTENT), rows)
    return len(new)


def _check(assessment: Assessment, ratings: Sequence[NewRating]) -> list[float | None]:
    """The scores, without rounding error."""
    scale_of = assessment.scale_finder()
    exact: dict[tuple[str, str, float | None, str], float | None] = {}
    scores, latest = [], timezone.now() + CLOCK_SKEW
    for rating in ratings:
        if rating.rated_at and rating.rated_at < EARLIEST:
            raise InputError(f"The year {rating.rated_at.year} must be a mistake.", row=rating.row, field="rated_at")
        if rating.rated_at and rating.rated_at > latest:
            raise InputError(in_the_future(rating.rated_at), row=rating.row, field="rated_at")
        mark = (rating.task, rating.criterion, rating.score, rating.condition)
        if mark not in exact:
            exact[mark] = None
            if rating.condition not in (CONDITIONS if rating.score is None else [""]):
                message = f"Give either a score or one of the conditions {', '.join(CONDITIONS)}."
                raise InputError(message, row=rating.row, field="score")
            if rating.score is not None:
                scale = scale_of(Item(rating.task, rating.criterion))
                if (category := int(scale.categories(rating.score))) < 0:
                    message = f"{rating.score:g} is not on the scale, which is {scale}."
                    raise InputError(message, row=rating.row, field="score")
                exact[mark] = float(scale.scores[category])
        scores.append(exact[mark])
    return scores


def _originals_first(assessment: Assessment, new: list[NewRating]) -> list[NewRating]:
    """Each correction after the rating that it supersedes, which must exist and have no other correction."""
    corrections: dict[str, NewRating] = {}
    for rating in new:
        if rating.supersedes and corrections.setdefault(rating.supersedes, rating) is not rating:
            raise Conflict(f"Two ratings supersede “{rating.supersedes}”.", row=rating.row, field="supersedes")
    if not corrections:
        return new
    for old, (latest,) in look_up(Rating, "supersedes", corrections, ["external_id"], assessment=assessment.pk).items():
        message = f"“{old}” is already superseded by “{latest}”. Supersede that instead."
        raise Conflict(message, row=corrections[old].row, field="supersedes")
    stored = look_up(Rating, "external_id", corrections, ["id"], assessment=assessment.pk)
    ordered = [rating for rating in new if not rating.supersedes] + [corrections.pop(old) for old in stored]
    for rating in ordered:  # the list grows along each chain of corrections
        if rating.id in corrections:
            ordered.append(corrections.pop(rating.id))
    for old, rating in corrections.items():
        raise InputError(f"There is no earlier rating “{old}” to supersede.", row=rating.row, field="supersedes")
    return ordered
