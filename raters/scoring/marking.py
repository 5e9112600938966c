"""Turning what a rater or an adjudicator enters into ratings."""

import uuid
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from itembank.accounts.models import User
from itembank.errors import Conflict, InputError
from raters.models import Rater, Rating
from raters.scoring.assigning import lock_member
from raters.scoring.models import Assignment, Member, Plan, Referral, Script, Task
from raters.scoring.panel import rater_for
from raters.scoring.plans import lock_plan
from raters.scoring.rules.allotment import OUTSIDE, Purpose
from raters.scoring.rules.readings import WITHDRAWN
from raters.scoring.tallying import tally_new_ratings
from raters.storing import NewRating, store_ratings

CODES = {"blank": "Blank", "off_topic": "Off topic"}
SECOND_THOUGHTS = timedelta(minutes=10)  # for which a rater may put a slip right


class Marks(NamedTuple):
    """A score for each criterion, or else one of `CODES`."""

    scores: Mapping[str, float]
    code: str = ""


def task_of(script: Script) -> Task:
    return Task.objects.select_related("assessment", "version__passage").get(
        assessment=script.assessment_id, code=script.task
    )


def own_ratings(assignment: Assignment) -> list[Rating]:
    """The current ratings that came of this assignment."""
    return list(assignment.script.ratings().current().filter(rater=assignment.member.rater_id))


def marks_of(ratings: list[Rating]) -> Marks:
    scores = {rating.criterion: rating.score for rating in ratings if rating.score is not None}
    return Marks(scores, next((rating.condition for rating in ratings if rating.condition), ""))


@transaction.atomic
def rate(*, assignment: Assignment, marks: Marks, user: User) -> None:
    """The same marks again change nothing. Other marks, soon enough, correct the first."""
    member = assignment.member
    plan = lock_member(member)
    assignment.refresh_from_db(fields=["state", "rated_at"])
    script, earlier = _still_here(assignment.script_id), own_ratings(assignment)
    if earlier and marks_of(earlier) == marks:
        return
    now = timezone.now()
    if assignment.rated_at is None and earlier:
        raise Conflict("You have rated this script already.")
    if assignment.rated_at and (now - assignment.rated_at > SECOND_THOUGHTS or script.adjudicated):
        raise Conflict("It is too late to change this rating. Tell the scoring lead.")

    ratings = _ratings(script, member.rater, marks, assignment.rated_at or now)
    corrected = {rating.criterion: rating.external_id for rating in earlier}
    ratings = [
        each._replace(supersedes=corrected[each.criterion], reason="Corrected by the rater")
        if each.criterion in corrected
        else each
        for each in ratings
    ]
    if assignment.rated_at is None:
        assignment.state, assignment.rated_at = Assignment.State.RATED, now
        assignment.save(update_fields=["state", "rated_at"])
        _count(member, script, Purpose(assignment.purpose))
    _store(plan, script, ratings, user)


def _count(member: Member, script: Script, purpose: Purpose) -> None:
    """`script` is as it stood before this reading."""
    Member.objects.filter(pk=member.pk).update(
        readings=F("readings") + 1,
        firsts=F("firsts") + int(purpose == Purpose.FIRST and not script.readers),
        benchmarks=F("benchmarks") + int(purpose == Purpose.BENCHMARK),
    )
    if purpose == Purpose.SECOND:
        member.assessment.members.filter(rater=script.first_rater_id).update(checked=F("checked") + 1)


@transaction.atomic
def adjudicate(*, referral: Referral, marks: Marks, user: User, withdraw: Collection[int] = ()) -> None:
    """The adjudicator's marks are one more reading. The others stay, as the model learns of drift from just those.

    `withdraw` lists raters whose ratings of this script were plain mistakes. A code withdraws every score.
    """
    plan = lock_plan(referral.assessment)
    tally_new_ratings(plan)
    referral.refresh_from_db(fields=["closed_at"])
    if referral.closed_at:
        raise Conflict("This script no longer needs adjudication: somebody else has seen to it.")
    script, rater = _still_here(referral.script_id), rater_for(user)
    earlier = script.ratings().current().exclude(condition=WITHDRAWN).select_related("rater")
    if any(rating.rater_id == rater.pk for rating in earlier):
        raise Conflict("You rated this script yourself, so another scoring lead must adjudicate it.")
    reason = f"Adjudicated as {CODES[marks.code].lower()}" if marks.code else "Withdrawn at adjudication"
    withdrawals = [
        _rating(script, rating.rater, rating.criterion, rating.rated_at)._replace(
            condition=WITHDRAWN, supersedes=rating.external_id, reason=reason
        )
        for rating in earlier
        if rating.rater_id in withdraw or (marks.code and rating.score is not None)
    ]
    Script.objects.filter(pk=script.pk).update(adjudicated=True)
    _store(plan, script, [*withdrawals, *_ratings(script, rater, marks, timezone.now())], user)


def _still_here(script_id: int) -> Script:
    script = Script.objects.select_related("examinee").get(pk=script_id)
    if script.length is None:
        raise Conflict("This script's text is not here.")
    return script


def _rating(script: Script, rater: Rater, criterion: str, rated_at: datetime | None) -> NewRating:
    id_ = f"screen-{uuid.uuid4().hex}"
    return NewRating(id_, script.examinee.code, rater.code, None, rated_at, script.task, criterion, script.attempt)


def _ratings(script: Script, rater: Rater, marks: Marks, rated_at: datetime) -> list[NewRating]:
    criteria = task_of(script).criteria or [""]
    if marks.code not in ("", *CODES) or set(marks.scores) != set(() if marks.code else criteria):
        raise InputError("Give a score for each criterion, or else a code.")
    return [
        _rating(script, rater, criterion, rated_at)._replace(score=marks.scores.get(criterion), condition=marks.code)
        for criterion in criteria
    ]


def _store(plan: Plan, script: Script, ratings: list[NewRating], user: User) -> None:
    store_ratings(batches={plan.assessment: ratings}, user=user)
    tally_new_ratings(plan)
    # The raters who have scored this script now belong to one linked group.
    members = plan.assessment.members
    scorers = set(script.ratings().current().exclude(score=None).values_list("rater", flat=True))
    seated = dict(members.filter(rater__in=scorers).values_list("rater", "group"))
    groups = {seated.get(rater, OUTSIDE) for rater in scorers}
    if len(groups) > 1:
        members.filter(group__in=groups).update(group=min(groups))
