"""No single rating changes how the others are slotted."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from django.utils import timezone

from itembank.errors import InputError
from itembank.tables import Source
from raters.analysis.design import make_design
from raters.files import ReadingOptions
from raters.selectors.progress import current_counter, newest_fit
from raters.selectors.ratings import load_design
from raters.services.imports.files import import_ratings
from raters.services.ratings import NewRating, store_ratings
from tests.raters.samples import crossed, make_assessment, rating, read
from tests.scoring.samples import MARCH, add_ratings

HOURLY = [{"rated_at": MARCH + timedelta(days=n // 160, minutes=3 * (n % 160))} for n in range(320)]
KINDS = {
    "hours": HOURLY,
    "days": [{"rated_at": MARCH + timedelta(hours=n)} for n in range(96)],
    "labels": [{"rated_at": None, "slot": f"Day {n // 30}"} for n in range(90)],
    "labels and times": [row | {"slot": f"Session {n // 80}"} for n, row in enumerate(HOURLY)],
    "no times": [{"rated_at": None}] * 60,
}
STRAYS = {
    "much later": {"rated_at": MARCH + timedelta(days=200)},
    "two days later": {"rated_at": MARCH + timedelta(days=2, hours=3)},
    "undated": {"rated_at": None},
    "labelled": {"rated_at": None, "slot": "Day 2"},
}


def store(assessment, rows, name="e"):
    ratings = [NewRating(f"{name}{n}", f"{name}{n}", "a", 1 + n % 5, **row) for n, row in enumerate(rows)]
    store_ratings(batches={assessment: ratings}, user=None)
    slots = load_design(assessment, current_counter(assessment)).slots
    return np.array(slots.labels)[slots.slot].tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_a_stray_rating_leaves_the_others_slots_alone(db, kind):
    for number, (name, stray) in enumerate(STRAYS.items()):
        essay = make_assessment(f"essay{number}")
        before = store(essay, KINDS[kind])
        assert store(essay, [stray], "stray")[:-1] == before, name


def test_dated_ratings_that_follow_a_file_of_slots_get_slots_of_their_own(db):
    essay = make_assessment()
    before = store(essay, KINDS["labels"])
    after = store(essay, KINDS["days"], "later")
    assert (after[:90], sorted(set(after[90:]))) == (before, [f"{day} Mar 2026" for day in (2, 3, 4, 5)])


def test_one_dated_rating_keeps_hayashis_slots_and_alerts(shared_data, api, run_jobs):
    source = Source.open(shared_data / "raters" / "hayashi_all16.csv")
    essay = import_ratings(source=source, slug="essay", options=ReadingOptions(), user=None).assessment
    run_jobs("quick_fit")
    alerts = set(essay.alerts.standing().filter(kind="drift").values_list("pk", flat=True))
    assert api.post("/api/v1/ratings/", [rating(examinee="1", rater="1")]).status_code == 201
    run_jobs("quick_fit")
    assert newest_fit(essay).summary["slots"] == 4
    assert len(alerts) >= 3
    assert set(essay.alerts.standing().filter(kind="drift").values_list("pk", flat=True)) == alerts


def test_a_time_in_the_future_is_refused(db):
    essay = make_assessment()
    add_ratings(essay, ("e1", "a", 3), rated_at=timezone.now() + timedelta(minutes=2))
    with pytest.raises(InputError, match="in the future"):
        add_ratings(essay, ("e2", "a", 3), rated_at=timezone.now() + timedelta(hours=1))
    with pytest.raises(InputError, match="row 4.*1 Jan 2099.*in the future"):
        read(crossed(examinees=1).assign(rated_at=pd.to_datetime(["2026-03-02", "2026-03-03", "2099-01-01"])))


def test_adjudications_a_month_later_make_no_slots_of_their_own(db):
    essay = make_assessment()
    before = store(essay, KINDS["days"])
    after = store(essay, [{"rated_at": MARCH + timedelta(days=30), "adjudication": True}] * 60, "late")
    assert after == before + before[-1:] * 60
    from_a_file = crossed().assign(day=[1, 2, 3] * 40, adjudication=["no"] * 119 + ["yes"])
    assert make_design(read(from_a_file)).slots.labels == ["slot 1", "slot 2", "slot 3"]
