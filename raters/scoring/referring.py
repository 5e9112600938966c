"""Sending back the scripts whose grade is most likely wrong."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from itembank.accounts.models import User
from itembank.bulk import copy_rows, read_frame
from itembank.errors import Conflict
from raters.estimates import read_table
from raters.models import Alert, Assessment, Fit
from raters.models.ratings import RatingQuerySet
from raters.scoring.models import Erasure, Plan, Referral, Script
from raters.scoring.outcomes import scores_from
from raters.scoring.plans import lock_plan
from raters.scoring.rules.doubt import chance_wrong
from raters.scoring.rules.readings import SCRIPT
from raters.scoring.rules.scores import SITTING, sitting_keys
from raters.scoring.tallying import Read, read_scripts, save_scripts, tally_new_ratings
from raters.selectors import newest_fit

USUAL_SHARE = 0.1
MOST_AT_ONCE = 100_000
SITTING_TYPES = dict.fromkeys(SITTING, "int64")


def ratings_concerned(alert: Alert) -> RatingQuerySet:
    """The scores given since the trouble began."""
    ratings = alert.assessment.ratings.current().exclude(score=None)
    if alert.rater_id:
        ratings = ratings.filter(rater=alert.rater_id)
    return ratings.exclude(rated_at__lt=alert.since) if alert.since else ratings


def sent_back(assessment: Assessment, alert: Alert | None) -> QuerySet[Referral]:
    """Rated again or not."""
    return Referral.objects.sent_back().filter(assessment=assessment, alert=alert)


@transaction.atomic
def send_back(*, assessment: Assessment, total: int, user: User, alert: Alert | None = None) -> int:
    """Bring the scripts sent back for an alert, or for none, up to `total`, and say how many that added.

    A total, unlike a count of further scripts, is safe to ask for twice.
    """
    plan = lock_plan(assessment)
    if (wanted := min(total - sent_back(assessment, alert).count(), MOST_AT_ONCE)) <= 0:
        return 0
    if not (fit := newest_fit(assessment)):
        raise Conflict("There are no estimates yet, so no grade can be called doubtful.")
    tally_new_ratings(plan)
    doubts = _doubts(plan, fit)
    if alert:
        doubts = doubts[sitting_keys(doubts).isin(sitting_keys(read_frame(ratings_concerned(alert), SITTING_TYPES)))]
    rows = doubts.nlargest(wanted, "chance_wrong").itertuples(index=False)
    chances = {(examinee, attempt): chance for examinee, attempt, chance in rows}
    chosen = save_scripts(plan, _one_script_each(plan, chances, alert))
    Referral.objects.open().filter(script__in=chosen).update(closed_at=Now())  # the one reading settles a dispute too

    shared = (assessment.pk, Referral.Reason.DOUBTFUL.value, alert and alert.pk, user.pk)
    own = [(pk, script.tally.readers, chances[script.key[:2]]) for pk, script in chosen.items()]
    fields = ("assessment", "reason", "alert", "created_by", "script", "readers", "chance_wrong")
    copy_rows(Referral, fields, ((*shared, *row) for row in own))
    return len(chosen)


def _one_script_each(plan: Plan, sittings: Collection[tuple[int, int]], alert: Alert | None) -> list[Read]:
    """The one that fewest have read, of those that the alert concerns."""
    examinees = [examinee for examinee, _ in sittings]
    scripts = [each for each in read_scripts(plan, examinees) if each.tally.readers and not each.benchmark]
    if alert:
        concerned = set(ratings_concerned(alert).filter(examinee__in=examinees).values_list(*SCRIPT))
        scripts = [script for script in scripts if script.key in concerned]
    fewest = {script.key[:2]: script for script in sorted(scripts, key=lambda script: -script.tally.readers)}
    return [fewest[sitting] for sitting in sittings if sitting in fewest]


def _doubts(plan: Plan, fit: Fit) -> pd.DataFrame:
    """Each attempt's `chance_wrong`, leaving out those that await a reading or have had one since the fit."""
    assessment = plan.assessment
    abilities = read_table(fit, "abilities")
    scores = scores_from(plan, fit, abilities)
    scores = scores[scores["condition"] == ""].drop(columns=["fair_score", "fair_score_sd"])
    scores = scores.merge(abilities[[*SITTING, "fair_score", "fair_score_sd"]], on=SITTING)

    # A delivery system may never adjudicate, so a dispute keeps a script out only where it is settled here.
    in_hand = Referral.objects.open().filter(Q(reason=Referral.Reason.DOUBTFUL) | Q(script__length__isnull=False))
    awaiting = Script.objects.filter(pk__in=in_hand.filter(assessment=assessment).values("script"))
    for busy in (awaiting, assessment.ratings.filter(counter__gt=fit.counter)):
        scores = scores[~sitting_keys(scores).isin(sitting_keys(read_frame(busy, SITTING_TYPES)))]
    scores = scores[~scores["examinee"].isin(Erasure.objects.values_list("examinee", flat=True))]

    # With no cut scores, the grade is the nearest point of the scale.
    points = assessment.scale.scores
    chance = chance_wrong(
        score=scores["score"].to_numpy(),
        fair_score=scores["fair_score"].to_numpy(),
        sd=scores["fair_score_sd"].to_numpy(),
        cuts=plan.grading.scores if plan.cuts else np.asarray(points[1:] + points[:-1]) / 2,
    )
    return scores[SITTING].assign(chance_wrong=chance)
