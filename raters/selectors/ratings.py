"""An assessment's ratings out of the database, for a fit."""

from typing import Any

import numpy as np
import pandas as pd
from django.db.models import F, FloatField, Func, Q, QuerySet
from numpy.typing import NDArray

from itembank.db.bulk import look_up, read_frame
from itembank.delivery.models import Examinee
from raters.analysis.design import Design, make_design
from raters.analysis.rating_set import Anchor, Item, RatingSet, codes, items_of, sitting_keys, tidy_labels
from raters.models import Assessment, Rater
from raters.models.ratings import RatingQuerySet

COLUMNS = {
    "id": "int64",
    "examinee": "int64",
    "rater": "int64",
    "task": "category",
    "criterion": "category",
    "attempt": "int64",
    "score": "float64",
    "slot": "category",
    "group": "category",
    "seconds": "float64",
    "adjudication": "category",
}


def seconds_of(field: str) -> Func:
    return Func(F(field), template="date_part('epoch', %(expressions)s)", output_field=FloatField())


def times_from(seconds: "pd.Series[float]", zone: str) -> "pd.Series[pd.Timestamp]":
    return pd.to_datetime((seconds * 1e6).round().astype("Int64"), unit="us", utc=True).dt.tz_convert(zone)


def monitored_raters(assessment: Assessment) -> list[str]:
    return sorted(assessment.members.filter(counted=False).values_list("rater__code", flat=True))


def scored_ratings(assessment: Assessment, counter: int | None = None) -> RatingQuerySet:
    """The current ratings that have a score and are not only monitored. An adjudication counts whoever gave it."""
    monitored = Q(rater__in=assessment.members.filter(counted=False).values("rater"), adjudication=False)
    return assessment.ratings.current(counter).filter(score__isnull=False).exclude(monitored)


def scored_items(assessment: Assessment) -> set[Item]:
    scored = assessment.ratings.current().filter(score__isnull=False)
    return {Item(*row) for row in scored.values_list("task", "criterion").distinct()}


def load_design(assessment: Assessment, counter: int) -> Design:
    """The current ratings as of `counter`. Examinees go by primary key, so that no fit holds anyone's identity."""
    current = assessment.ratings.current(counter).filter(score__isnull=False)
    frame = read_frame(current.annotate(group=F("examinee__group"), seconds=seconds_of("rated_at")), COLUMNS)
    frame = frame.sort_values("id", ignore_index=True).rename(columns={"id": "rating"})
    rater = frame["rater"].astype("category")
    names = dict(Rater.objects.filter(pk__in=rater.cat.categories.tolist()).values_list("pk", "code"))
    frame = frame.assign(
        benchmark=are_of(frame, assessment.scripts.filter(benchmark=True)),
        dealt_at_random=are_of(
            frame, assessment.scripts.filter(assignments__purpose="first", assignments__state="rated")
        ),
        examinee=frame["examinee"].astype("category"),
        rater=rater.cat.rename_categories(names),
        rated_at=times_from(frame["seconds"], assessment.time_zone),
        adjudication=frame["adjudication"] == "t",
    )
    scale_of = assessment.scale_finder()
    scales = {item: scale_of(item) for item in items_of(frame)[1]}
    return make_design(
        RatingSet(tidy_labels(frame), scales, _anchors(assessment)),
        slot_rule=assessment.slot_rule,
        slot_size=assessment.slot_size,
        reference=assessment.reference_severity,
        monitored=monitored_raters(assessment),
    )


def are_of(ratings: pd.DataFrame, scripts: QuerySet[Any]) -> NDArray[np.bool_]:
    """Which of these ratings are of those scripts."""
    wanted = read_frame(scripts, {"examinee": "int64", "attempt": "int64", "task": "str"})
    tasks = ratings["task"].cat.categories
    wanted = wanted[wanted["task"].isin(tasks)]
    own = sitting_keys(ratings) * len(tasks) + codes(ratings, "task")
    return own.isin(sitting_keys(wanted) * len(tasks) + tasks.get_indexer(pd.Index(wanted["task"]))).to_numpy()


def _anchors(assessment: Assessment) -> list[Anchor]:
    anchors = [Anchor(*row) for row in assessment.anchors.values_list("facet", "name", "value")]
    keys = look_up(Examinee, "code", [str(each.name) for each in anchors if each.facet == "examinee"], ["id"])
    return [
        each._replace(name=keys[each.name][0]) if each.facet == "examinee" and each.name in keys else each
        for each in anchors
    ]


def settings_of(assessment: Assessment) -> dict[str, Any]:
    """What a fit depends on besides the ratings."""
    scale = ("min_score", "max_score", "score_step")
    own = (*scale, "model", "time_zone", "slot_rule", "slot_size", "reference_severity", "weights", "total")
    return {
        **{name: getattr(assessment, name) for name in own},
        "scales": list(assessment.scales.values("task", "criterion", *scale)),
        "monitored": monitored_raters(assessment),
        "anchors": [anchor._asdict() for anchor in _anchors(assessment)],
    }
