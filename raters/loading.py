"""An assessment's ratings out of the database, for a fit."""

from typing import Any

import pandas as pd
from django.db.models import F, FloatField, Func

from itembank.bulk import look_up, read_frame
from itembank.delivery.models import Examinee
from raters.design import Design, make_design
from raters.models import Assessment, Rater
from raters.rating_set import Anchor, RatingSet, items_of, tidy_labels

COLUMNS = {
    "id": "int64",
    "counter": "int64",
    "examinee": "int64",
    "rater": "int64",
    "task": "category",
    "criterion": "category",
    "attempt": "int64",
    "score": "float64",
    "slot": "category",
    "group": "category",
    "seconds": "float64",
}


def seconds_of(field: str) -> Func:
    return Func(F(field), template="date_part('epoch', %(expressions)s)", output_field=FloatField())


def times_from(seconds: "pd.Series[float]", zone: str) -> "pd.Series[pd.Timestamp]":
    return pd.to_datetime((seconds * 1e6).round().astype("Int64"), unit="us", utc=True).dt.tz_convert(zone)


def load_design(assessment: Assessment, counter: int) -> Design:
    """The current ratings as of `counter`. Examinees go by primary key, so that no fit holds anyone's identity."""
    current = assessment.ratings.current(counter).filter(score__isnull=False)
    frame = read_frame(current.annotate(group=F("examinee__group"), seconds=seconds_of("rated_at")), COLUMNS)
    frame = frame.sort_values("id", ignore_index=True)
    rater = frame["rater"].astype("category")
    names = dict(Rater.objects.filter(pk__in=rater.cat.categories.tolist()).values_list("pk", "code"))
    frame = frame.assign(examinee=frame["examinee"].astype("category"), rater=rater.cat.rename_categories(names))

    # Ratings imported without times go by their slot column, or failing that by when they were stored.
    undated, notes = frame["seconds"].isna(), []
    if (frame["slot"] == "").any():
        frame = frame.drop(columns="slot")
    if not undated.any() or ("slot" not in frame and not undated.all()):
        if undated.any():
            stored = dict(assessment.batches.values_list("counter", seconds_of("stored_at")))
            frame["seconds"] = frame["seconds"].fillna(frame["counter"].map(stored))
            notes.append(f"{undated.sum():,} ratings were imported without times, and count as made when stored.")
        frame["rated_at"] = times_from(frame["seconds"], assessment.time_zone)

    scale_of = assessment.scale_finder()
    scales = {item: scale_of(item) for item in items_of(frame)[1]}
    ratings = RatingSet(tidy_labels(frame), scales, _anchors(assessment), notes)
    rule = assessment.slot_rule if "rated_at" in frame or assessment.slot_rule == "count" else "auto"
    return make_design(ratings, slot_rule=rule, slot_size=assessment.slot_size, reference=assessment.reference_severity)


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
    own = (*scale, "model", "time_zone", "slot_rule", "slot_size", "reference_severity")
    return {
        **{name: getattr(assessment, name) for name in own},
        "scales": list(assessment.scales.values("task", "criterion", *scale)),
        "anchors": [anchor._asdict() for anchor in _anchors(assessment)],
    }
