"""A scoring lead's correction or withdrawal of one rating."""

import uuid

from django.db import transaction

from itembank.accounts.models import User
from itembank.errors import Conflict, InputError
from raters.models import Rating
from raters.scoring.rules.readings import WITHDRAWN
from raters.scoring.services.plans import lock_plan
from raters.scoring.services.tallying import tally_new_ratings
from raters.services.ratings import NewRating, store_ratings


def correction_of(rating: Rating) -> Rating | None:
    return Rating.objects.filter(assessment=rating.assessment_id, supersedes=rating.external_id).first()


def latest_version(rating: Rating) -> Rating:
    while later := correction_of(rating):
        rating = later
    return rating


@transaction.atomic
def correct_rating(*, rating: Rating, score: float | None, reason: str, user: User) -> None:
    """Supersedes it with another `score`, or with None withdraws it. It keeps its rater and its time.

    The same correction again changes nothing. To take one back, correct it in turn.
    """
    plan, condition = lock_plan(rating.assessment), WITHDRAWN if score is None else ""
    if (current := latest_version(rating)) != rating:
        if (current.score, current.condition) == (score, condition):
            return
        raise Conflict("Somebody has corrected this rating since you opened it. Look at it again first.")
    if (rating.score, rating.condition) == (score, condition):
        raise InputError("That is what the rating says already.", field="score")
    kept = {
        name: getattr(rating, name) for name in ("rated_at", "task", "criterion", "attempt", "slot", "adjudication")
    }
    correction = NewRating(
        id=f"correction-{uuid.uuid4().hex}",
        examinee=rating.examinee.code,
        rater=rating.rater.code,
        score=score,
        condition=condition,
        supersedes=rating.external_id,
        reason=reason,
        **kept,
    )
    store_ratings(batches={plan.assessment: [correction]}, user=user)
    tally_new_ratings(plan)
