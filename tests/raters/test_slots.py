import numpy as np
import pandas as pd
import pytest

from itembank.errors import InputError
from raters.analysis.slots import MAX_SLOTS, assign_slots
from tests.raters.samples import crossed, read


def stamped(times, zone="UTC"):
    sheet = crossed(examinees=len(times), raters=2).assign(rated_at=np.repeat(times, 2))
    return read(sheet, zone=zone).frame


def season(step, count):
    return pd.date_range("2020-03-02", periods=count, freq=step)


@pytest.mark.parametrize(
    ("times", "unit", "slots"),
    [
        (season("2min", 240), "hour", 8),
        (season("1h", 96), "day", 4),
        (season("12h", 140), "week", 10),
        (season("7D", 4).repeat(20), "week", 4),
        (season("1D", 600), "month", 20),
    ],
)
def test_the_width_suits_the_data(times, unit, slots):
    found = assign_slots(stamped(times))
    assert (unit in found.description, len(found.labels)) == (True, slots)


def test_days_begin_in_the_assessments_zone_and_idle_days_are_gaps():
    frame = stamped(["2026-03-02T14:00Z", "2026-03-02T16:00Z", "2026-03-05T01:00Z"], zone="Asia/Tokyo")
    slots = assign_slots(frame, "day")
    assert slots.slot[::2].tolist() == [0, 1, 3]
    assert slots.labels[2] == "4 Mar 2026"


def test_weeks_begin_on_monday():
    slots = assign_slots(stamped(["2026-03-08", "2026-03-09", "2026-03-15"]), "week")
    assert (slots.slot[::2].tolist(), slots.labels[1]) == ([0, 1, 1], "week of 9 Mar 2026")


@pytest.mark.parametrize("rule", ["auto", "day", "count"])
def test_order_of_arrival_changes_nothing(rule):
    frame = stamped(season("1h", 96))
    order = np.random.default_rng(0).permutation(len(frame))
    assert (assign_slots(frame.iloc[order], rule, 10).slot == assign_slots(frame, rule, 10).slot[order]).all()


def test_one_stray_date_does_not_coarsen_the_season():
    slots = assign_slots(stamped([pd.Timestamp("2016-03-02"), *season("1h", 96)]))
    assert np.bincount(slots.slot).tolist() == [2, 0, 48, 48, 48, 48]


def test_a_width_that_makes_too_many_slots_widens():
    slots = assign_slots(stamped(season("1D", 200)), "day")
    assert "week" in slots.description
    assert len(slots.labels) <= MAX_SLOTS


def test_counting_keeps_a_readings_criteria_together():
    sheet = crossed(examinees=5, raters=2).rename(columns={"score": "style"}).assign(voice=[1, 2, 3, 4, 5] * 2)
    assert assign_slots(read(sheet).frame, "count", 2).slot.tolist() == [0] * 8 + [1] * 8 + [2] * 4


@pytest.mark.parametrize(
    ("labels", "slots"),
    [
        (["0", "1", "3"], [0, 1, 3]),
        (["Day 10", "Day 8", "Day 9"], [2, 0, 1]),
        (["Wed", "Mon", "Tue"], [2, 0, 1]),
        (["2025-T2", "2026-T1", "2025-T1"], [1, 2, 0]),
        (["pre", "mid", "post"], [0, 1, 2]),
    ],
)
def test_a_slot_columns_labels_are_put_in_order(labels, slots):
    assert assign_slots(read(crossed(examinees=1).assign(session=labels)).frame).slot.tolist() == slots


def test_a_column_that_numbers_each_raters_scripts_gives_their_order():
    slots = assign_slots(read(crossed(examinees=100, raters=1).assign(order=range(100, 0, -1))).frame)
    assert slots.slot.tolist() == [1] * 50 + [0] * 50


def test_calendar_slots_need_time_stamps():
    with pytest.raises(InputError, match="time stamps"):
        assign_slots(read(crossed()).frame, "day")


def test_named_months_may_cross_the_new_year_and_their_order_is_stated():
    slots = assign_slots(read(crossed().assign(month=["Jan", "Nov", "Dec"] * 40)).frame)
    assert slots.slot[:3].tolist() == [2, 0, 1]
    assert slots.description.endswith("in the order Nov, Dec, Jan")
