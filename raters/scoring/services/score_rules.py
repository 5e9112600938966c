"""How an assessment's marks make a score, and what a grade requires."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from itembank.db.tables import read_table
from raters.analysis.rating_set import Item, natural_order
from raters.analysis.scores.weights import Weighting
from raters.models import Assessment
from raters.scoring.services.plans import change_plan
from raters.selectors.progress import newest_fit
from raters.services.assessments import change_assessment


def known_items(assessment: Assessment) -> list[Item]:
    """Those that have been fitted, and those of the tasks that are set up to be scored here."""
    items = {Item(task.code, criterion) for task in assessment.tasks.all() for criterion in task.criteria or [""]}
    if fit := newest_fit(assessment):
        fitted = read_table(fit, "items")
        items |= set(map(Item, fitted["task"], fitted["criterion"]))
    elif not items:
        items = {Item(each.task, each.criterion) for each in assessment.scales.all()}
    return sorted(items, key=lambda item: [*map(natural_order, item)])


@transaction.atomic
def change_score_rules(*, assessment: Assessment, weights: Mapping[Item, float], total: bool, **plan: Any) -> None:
    """Weights that are not given stay. Only a change of the weights or of `total` causes a refit."""
    change_plan(assessment=assessment, **plan)
    before = Weighting.of(vars(assessment))
    changed = {item: weight for item, weight in weights.items() if weight != before.weight(item)}
    if changed or total != before.total:
        after = Weighting({**before.weights, **changed}, total)
        rows = [item._asdict() | {"weight": weight} for item, weight in after.weights.items()]
        change_assessment(assessment=assessment, weights=rows, total=total)
