from dataclasses import replace

import numpy as np
import pytest

from raters.engine import Anchors
from raters.engine.batches import find_batches
from raters.engine.plan import judging_plan
from raters.engine.simulation import Season, simulate

SCHOOLS = Season(examinees=1200, raters=10, slots=3, readings=1, second_share=0.2, school_slots=1, school_sd=0.9)


def batches_of(ratings, **changes):
    return find_batches(judging_plan(replace(ratings, **changes), Anchors()))


def rater_shares(ratings, **changes):
    """(examinees, raters)"""
    plan = judging_plan(replace(ratings, **changes), Anchors())
    batches = find_batches(plan)
    return batches.shares @ np.eye(ratings.raters)[plan.rater_slots.rater[batches.rater_slot]]


def first_readers(ratings):
    return np.eye(ratings.raters)[ratings.rater[np.unique(ratings.examinee, return_index=True)[1]]]


def rows(ratings, order):
    return {name: getattr(ratings, name)[order] for name in ("examinee", "rater", "item", "slot", "category")}


def test_a_simulated_school_goes_to_one_rater_and_a_share_to_another():
    simulated = simulate(replace(SCHOOLS, examinees=6000, slots=15))
    ratings = simulated.ratings
    assert np.array_equal(first_readers(ratings).argmax(axis=1), ratings.group % 10)
    assert set(np.bincount(ratings.group)) == {40}
    assert len(set(zip(ratings.examinee, ratings.rater, strict=True))) == len(ratings) == pytest.approx(7200, abs=100)
    assert (simulated.school_level.std(), simulated.ability.std()) == pytest.approx((0.9, 1.7), abs=0.12)


@pytest.mark.parametrize("unknown", ["time", "group"])
def test_times_or_schools_tell_who_read_first(unknown):
    ratings = simulate(SCHOOLS).ratings
    assert np.array_equal(rater_shares(ratings, **{unknown: None}), first_readers(ratings))


@pytest.mark.parametrize("key", ["rater", "examinee", "category"])
def test_readers_who_tie_share_a_script_in_any_row_order(key):
    ratings = simulate(SCHOOLS).ratings
    readers = np.zeros((ratings.examinees, ratings.raters))
    readers[ratings.examinee, ratings.rater] = 1
    shares = rater_shares(ratings, time=None, group=None, **rows(ratings, getattr(ratings, key).argsort()))
    assert shares == pytest.approx(readers / readers.sum(axis=1, keepdims=True))


def test_a_rater_who_only_reads_again_has_no_batch():
    ratings = simulate(SCHOOLS).ratings
    again = np.ones(len(ratings), dtype=bool)
    again[np.unique(ratings.examinee, return_index=True)[1]] = False
    ratings.rater[again] = 10
    assert np.array_equal(rater_shares(ratings, time=None, group=None), first_readers(ratings))


def test_a_pair_that_reads_one_school_has_one_batch():
    ratings = simulate(replace(SCHOOLS, readings=2, second_share=0)).ratings
    batches = batches_of(ratings, time=np.random.default_rng(0).random(len(ratings)), group=None)
    assert batches.shares.shape[1] == len(set(zip(batches.shares.argmax(axis=1), ratings.group, strict=True))) == 15


def test_groups_count_only_where_they_add_to_the_batches():
    ratings = simulate(SCHOOLS).ratings
    gender = np.random.default_rng(0).integers(2, size=ratings.examinees)
    assert batches_of(ratings).group is None
    assert np.array_equal(rater_shares(ratings, time=None, group=gender), rater_shares(ratings, time=None, group=None))
    assert batches_of(ratings, group=gender).group is None
    assert batches_of(ratings, group=np.full(ratings.examinees, -1)).group is None
    longer = simulate(replace(SCHOOLS, school_slots=1.5)).ratings
    assert np.array_equal(batches_of(longer).group, longer.group)


def test_scripts_known_to_be_dealt_at_random_are_in_no_batch():
    ratings = simulate(SCHOOLS).ratings
    known = np.arange(ratings.examinees) < 500
    assert np.array_equal(batches_of(ratings, dealt_at_random=known).shares.sum(axis=1), ~known)
    assert batches_of(ratings, dealt_at_random=np.ones_like(known)) is None


def test_second_readings_of_every_script_show_how_they_were_dealt():
    assert batches_of(simulate(Season(examinees=3000)).ratings) is None
    assert batches_of(simulate(Season(examinees=100, raters=6, readings=6)).ratings) is None
    assert batches_of(simulate(replace(SCHOOLS, second_share=1)).ratings, time=None, group=None) is not None
