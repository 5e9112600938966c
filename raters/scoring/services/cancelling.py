"""Taking back a request for another reading."""

from collections.abc import Collection

from django.db import transaction
from django.db.models.functions import Now

from itembank.accounts.models import User
from itembank.errors import Conflict, InputError
from raters.models import Assessment
from raters.scoring.models import Referral
from raters.scoring.services.plans import lock_plan
from raters.scoring.services.tallying import tally, tally_new_ratings


@transaction.atomic
def cancel_send_backs(*, assessment: Assessment, ids: Collection[int], user: User) -> int:
    """How many of these referrals still waited. Their scripts keep the marks that they have."""
    plan = lock_plan(assessment)
    tally_new_ratings(plan)
    named = Referral.objects.filter(assessment=assessment, pk__in=ids)
    if unknown := set(ids).difference(named.values_list("pk", flat=True)):
        raise InputError(f"This assessment has no referral {min(unknown)}.", field="ids")
    if dispute := named.open().disputed().first():
        raise Conflict(f"Referral {dispute.pk} awaits adjudication, and cannot be cancelled.", field="ids")
    examinees = set(named.open().values_list("script__examinee", flat=True))
    cancelled = named.open().update(closed_at=Now(), cancelled_by=user)
    tally(plan, examinees)  # in case one of them is disputed
    return cancelled
