"""Who scores an assessment: seating raters, pausing them and letting them go on."""

from django.db import transaction
from django.utils import timezone

from itembank.accounts.models import User
from itembank.errors import Conflict
from raters.models import Assessment, Rater
from raters.scoring.models import Assignment, Member
from raters.scoring.plans import lock_plan


def rater_for(user: User, code: str = "") -> Rater:
    """The user's own rater, who is new under their user name unless a `code` is given.

    A name that another rater bears is never taken over by chance, as it would bring that rater's record with it.
    """
    if own := Rater.objects.filter(user=user).first():
        if code not in ("", own.code):
            raise Conflict(f"{user.username} already rates as “{own.code}”.", field="code")
        return own
    rater, created = Rater.objects.get_or_create(code=code or user.username, defaults={"user": user})
    if not created:
        if rater.user_id:
            raise Conflict(f"The rater “{rater.code}” belongs to another account.", field="code")
        if not code:
            message = f"There is already a rater “{rater.code}”. Give that id if it is {user.username}, or a new one."
            raise Conflict(message, field="code")
        rater.user = user
        rater.save(update_fields=["user"])
    return rater


def _member(assessment: Assessment, rater: Rater) -> Member:
    lock_plan(assessment)
    return Member.objects.get_or_create(assessment=assessment, rater=rater, defaults={"group": rater.pk})[0]


@transaction.atomic
def seat_rater(*, assessment: Assessment, user: User, code: str = "") -> Member:
    return _member(assessment, rater_for(user, code))


@transaction.atomic
def set_paused(*, assessment: Assessment, rater: Rater, paused: bool, user: User) -> Member:
    """A paused rater gets no scripts and gives no ratings here. Ratings that a delivery system sends still count."""
    member = _member(assessment, rater)
    if paused != bool(member.paused_at):
        member.paused_at, member.paused_by = (timezone.now(), user) if paused else (None, None)
        member.save(update_fields=["paused_at", "paused_by"])
        member.assignments.filter(state=Assignment.State.OPEN).update(state=Assignment.State.RETURNED)
    return member
