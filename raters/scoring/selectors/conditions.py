"""Why an examinee gets no grade."""

import pandas as pd
from django.db.models import Q, QuerySet

from itembank.bulk import read_frame
from raters.analysis.rating_set import SITTING, sitting_keys
from raters.analysis.scores.requirements import MISSING_CRITERION, MISSING_TASK, TOO_FEW_TASKS, Requirements
from raters.scoring.models import Plan, Referral, Script
from raters.scoring.models.scripts import UNREAD
from raters.scoring.selectors.basis import Basis

UNRATED, AWAITING_ADJUDICATION = "unrated", "awaiting_adjudication"
REASONS = {
    AWAITING_ADJUDICATION: "a script awaits adjudication",
    "blank": "a script is blank",
    "off_topic": "a script is off topic",
    "unreadable": "a script is unreadable",
    UNRATED: "a script has not been rated",
    MISSING_TASK: "a required task has no marks",
    TOO_FEW_TASKS: "too few tasks have marks",
    MISSING_CRITERION: "a script lacks a mark on one of its criteria",
}
SITTING_TYPES = dict.fromkeys(SITTING, "int64")


def requirements(plan: Plan, basis: Basis) -> Requirements:
    """Naming the required tasks says that those are enough, unless a number is given too."""
    tasks = set(plan.required_tasks)
    return Requirements(
        tasks, plan.least_tasks or len(tasks) or basis.usual_work["tasks"], basis.usual_work["criteria"]
    )


def script_conditions(plan: Plan, scripts: QuerySet[Script], marked: pd.DataFrame) -> pd.DataFrame:
    """A `condition` for each sitting with a script that cannot be scored yet. `marked` has the sittings with marks."""
    scripts = scripts.filter(benchmark=False)
    disputed = Referral.objects.open().disputed().filter(assessment=plan.pk).values("script")
    found = [
        read_frame(scripts.filter(pk__in=disputed), SITTING_TYPES).assign(condition=AWAITING_ADJUDICATION),
        read_frame(scripts.filter(~Q(condition="")), SITTING_TYPES | {"condition": "str"}).sort_values("condition"),
    ]
    if plan.assessment.tasks.count() > 1:
        unread = read_frame(scripts.filter(UNREAD), SITTING_TYPES)
        found.append(unread[sitting_keys(unread).isin(sitting_keys(marked))].assign(condition=UNRATED))
    return pd.concat(found).drop_duplicates(SITTING)
