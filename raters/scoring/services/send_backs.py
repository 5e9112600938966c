"""Sending back the scripts whose grade is most likely wrong."""

import pandas as pd
from django.db import transaction
from django.db.models import QuerySet

from itembank.accounts.models import User
from itembank.db.bulk import copy_rows, read_frame
from itembank.errors import Conflict
from itembank.privacy.models import Erasure
from raters.analysis.rating_set import SITTING, sitting_keys
from raters.models import Alert, Assessment
from raters.scoring.models import Referral, Script
from raters.scoring.rules.readings import SCRIPT
from raters.scoring.selectors.basis import scorable_fit
from raters.scoring.selectors.conditions import SITTING_TYPES
from raters.scoring.selectors.outcomes import Outcome, outcome_of
from raters.scoring.services.plans import lock_plan
from raters.scoring.services.tallying import read_scripts, save_scripts, tally_new_ratings

USUAL_SHARE = 0.1
MOST_AT_ONCE = 100_000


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
    if not (fit := scorable_fit(assessment)):
        raise Conflict("There are no estimates yet, so no grade can be called doubtful.")
    tally_new_ratings(plan)
    outcome = outcome_of(plan, fit)
    scripts, doubts = _open_to_another_reading(outcome.basis.estimates.marks, alert), _doubts(outcome)
    doubts = doubts[sitting_keys(doubts).isin(sitting_keys(scripts))].nlargest(wanted, "chance_wrong")
    chances = {(examinee, attempt): chance for examinee, attempt, chance in doubts.itertuples(index=False)}
    candidates = set(scripts.merge(doubts[SITTING]).itertuples(index=False, name=None))
    read = [each for each in read_scripts(plan, doubts["examinee"].tolist()) if each.key in candidates]
    # Of an examinee's scripts, the one that fewest have read.
    fewest = {each.key[:2]: each for each in sorted(read, key=lambda each: -each.tally.readers) if not each.benchmark}
    chosen = save_scripts(plan, [fewest[sitting] for sitting in chances if sitting in fewest])

    shared = (assessment.pk, Referral.Reason.DOUBTFUL.value, alert and alert.pk, user.pk)
    own = [(pk, script.tally.readers, chances[script.key[:2]]) for pk, script in chosen.items()]
    fields = ("assessment", "reason", "alert", "created_by", "script", "readers", "chance_wrong")
    copy_rows(Referral, fields, ((*shared, *row) for row in own))
    return len(chosen)


def _open_to_another_reading(marks: pd.DataFrame, alert: Alert | None) -> pd.DataFrame:
    """Scripts that have not been adjudicated and, for an alert, that its rater has marked since the trouble began."""
    script = list(SCRIPT)
    adjudicated = marks.loc[marks["adjudication"], script].drop_duplicates()
    if alert:
        marks = marks[marks["rater"] == alert.rater.code] if alert.rater else marks
        if alert.since:
            since = alert.assessment.ratings.filter(rated_at__gte=alert.since)
            marks = marks[marks["rating"].isin(read_frame(since, {"id": "int64"})["id"])]
        else:
            marks = marks[marks["slot"] >= alert.since_slot]
    scripts = marks[script].drop_duplicates().merge(adjudicated, how="left", indicator="adjudicated")
    return scripts.loc[scripts["adjudicated"] == "left_only", script]


def _doubts(outcome: Outcome) -> pd.DataFrame:
    """Each grade's `chance_wrong`, leaving out sittings that await a reading or have had one since the fit."""
    assessment = outcome.plan.assessment
    doubts = outcome.scores[SITTING].assign(chance_wrong=outcome.chance_wrong).dropna()
    awaiting = Script.objects.filter(pk__in=Referral.objects.open().filter(assessment=assessment).values("script"))
    for busy in (awaiting, assessment.ratings.filter(counter__gt=outcome.basis.fit.counter)):
        doubts = doubts[~sitting_keys(doubts).isin(sitting_keys(read_frame(busy, SITTING_TYPES)))]
    return doubts[~doubts["examinee"].isin(Erasure.objects.values_list("examinee", flat=True))]
