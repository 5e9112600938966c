"""The scores of finished sessions, and how key corrections changed them."""

import pandas as pd
from django.db.models import Exists, OuterRef, QuerySet

from calibration.models import Approval, KeyCorrection, Score
from itembank.items.models import ItemVersion


def current_scores() -> QuerySet[Score]:
    return Score.objects.filter(
        ~Exists(Score.objects.filter(session=OuterRef("session"), counter__gt=OuterRef("counter")))
    )


def scores_counting(version: ItemVersion) -> QuerySet[Score]:
    """The current scores in which this item counts."""
    met = current_scores().filter(session__in=version.responses.values("session"))
    return met.exclude(pretest_versions__contains=[version.pk])


def awaiting_rescore(correction: KeyCorrection) -> QuerySet[Score]:
    later = Approval.objects.filter(
        counter__gt=correction.counter, changes__contains=[{"version": correction.version_id}]
    )
    approved_again = later.values_list("counter", flat=True).order_by("counter").first()
    if approved_again is None or not correction.withdrew_parameters:
        return Score.objects.none()
    return scores_counting(correction.version).filter(counter__lt=approved_again)


def change_table(correction: KeyCorrection) -> pd.DataFrame:
    columns = ["raw_before", "raw_after", "ability_before", "ability_after"]
    rows = correction.changes.order_by("pk").values_list("session__examinee__code", "session__code", *columns)
    return pd.DataFrame(list(rows), columns=["examinee", "session", *columns])
