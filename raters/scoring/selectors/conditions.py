"""Why an examinee gets no grade."""

from typing import Any

import pandas as pd
from django.db.models import Exists, OuterRef, Q, QuerySet

from itembank.db.bulk import read_frame
from raters.analysis.rating_set import SITTING, sitting_keys
from raters.analysis.scores.requirements import MISSING_CRITERION, MISSING_TASK, TOO_FEW_TASKS, Requirements
from raters.models import Assessment, Rating
from raters.scoring.models import Plan, Referral, Script
from raters.scoring.models.scripts import UNREAD
from raters.scoring.rules.readings import SCRIPT, WITHDRAWN
from raters.scoring.selectors.basis import Basis
from raters.selectors.ratings import monitored_raters

UNRATED, AWAITING_ADJUDICATION = "unrated", "awaiting_adjudication"
REASONS = {
    AWAITING_ADJUDICATION: "a script awaits adjudication",
    "blank": "a script is blank",
    "off_topic": "a script is off topic",
    "unreadable": "a script is unreadable",
    UNRATED: "a script has not been rated by a rater who counts",
    MISSING_TASK: "a required task has no marks",
    TOO_FEW_TASKS: "too few tasks have marks",
    MISSING_CRITERION: "a script lacks a mark on one of its criteria",
}
SITTING_TYPES = dict.fromkeys(SITTING, "int64")


def requirements(plan: Plan, basis: Basis) -> Requirements:
    """Naming a required task only tightens the rule."""
    tasks = set(plan.required_tasks)
    return Requirements(
        tasks, plan.least_tasks or max(len(tasks), basis.usual_work["tasks"]), basis.usual_work["criteria"]
    )


def script_conditions(plan: Plan, scripts: QuerySet[Script], marked: pd.DataFrame) -> pd.DataFrame:
    """A `condition` for each sitting with a script that cannot be scored yet. `marked` has the sittings with marks."""
    scripts = scripts.filter(benchmark=False)
    disputed = Referral.objects.open().disputed().filter(assessment=plan.pk).values("script")
    found = [
        read_frame(scripts.filter(pk__in=disputed), SITTING_TYPES).assign(condition=AWAITING_ADJUDICATION),
        read_frame(scripts.filter(~Q(condition="")), SITTING_TYPES | {"condition": "str"}).sort_values("condition"),
    ]
    waiting: list[QuerySet[Any]] = [scripts.filter(UNREAD)] if plan.assessment.tasks.count() > 1 else []
    if monitored := monitored_raters(plan.assessment):
        waiting.append(_only_monitored(plan.assessment, monitored, marked))
    for rows in waiting:
        unread = read_frame(rows, SITTING_TYPES)
        found.append(unread[sitting_keys(unread).isin(sitting_keys(marked))].assign(condition=UNRATED))
    return pd.concat(found).drop_duplicates(SITTING)


def _only_monitored(assessment: Assessment, monitored: list[str], marked: pd.DataFrame) -> QuerySet[Rating]:
    """Ratings of scripts that no counted rater has read."""
    ratings = assessment.ratings.current().exclude(condition=WITHDRAWN)
    if len(marked) == 1:
        ratings = ratings.filter(examinee=marked["examinee"].iloc[0])
    uncounted = Q(rater__code__in=monitored, adjudication=False)
    read = ratings.exclude(uncounted).filter(**{name: OuterRef(name) for name in SCRIPT})
    return ratings.filter(uncounted, ~Exists(read))
