from dataclasses import replace

import numpy as np
import pytest

from raters.engine.inference import fit
from raters.engine.simulation import Season, simulate

SEASON = Season(examinees=4000, raters=20, slots=4, spread=1.2, severity_sd=0.25, step_width=3.0)


def alerts_of(ratings):
    return fit(ratings, tier="quick").alerts


def findings(ratings):
    return {(alert.rater, alert.kind, alert.direction) for alert in alerts_of(ratings)}


def test_a_sound_panel_gets_no_alert():
    assert findings(simulate(SEASON).ratings) == set()


def test_each_fault_gets_its_own_alert():
    faults = {"severity": {0: 1.5, 1: -1.5}, "consistency": {2: 0.25}, "step_stretch": {3: 2.2, 4: 0.2}}
    ratings = simulate(replace(SEASON, **faults)).ratings
    skipping = (ratings.rater == 5) & (ratings.category == 3)
    ratings.category[skipping] = np.resize([2, 4], skipping.sum())
    assert {each for each in findings(ratings) if each[1] != "drift"} == {
        (0, "severity", "harsher"),
        (1, "severity", "milder"),
        (2, "inconsistency", "erratic"),
        (3, "range", "narrow"),
        (4, "range", "extreme"),
        (5, "range", "uneven"),
    }


def test_a_rater_who_gives_one_score_throughout_is_narrow():
    ratings = simulate(SEASON).ratings
    ratings.category[ratings.rater == 7] = 2
    assert findings(ratings) == {(7, "range", "narrow")}


def test_a_jump_in_mid_slot_is_dated_and_sized_in_logits_and_points():
    steady, jumped = (
        simulate(replace(SEASON, jumps={3: (0.62, size)}, severity={3: -0.5})).ratings for size in (0, 1.2)
    )
    (alert,) = alerts_of(jumped)
    assert (alert.rater, alert.kind, alert.direction) == (3, "drift", "harsher")
    assert jumped.rater[alert.since] == 3
    assert alert.since / len(jumped) == pytest.approx(0.62, abs=0.05)
    assert alert.size == pytest.approx(1.2, abs=0.3)
    assert alert.observed - alert.expected == pytest.approx(alert.size)
    since = (jumped.rater == 3) & (np.arange(len(jumped)) >= alert.since)
    assert alert.ratings == since.sum()
    assert alert.points == pytest.approx((jumped.score - steady.score)[since].mean(), abs=0.25)


def test_a_file_sorted_by_score_without_times_raises_no_more_than_chance_alerts():
    ratings = simulate(SEASON).ratings
    order = ratings.category.argsort()
    columns = {name: getattr(ratings, name)[order] for name in ("examinee", "rater", "slot", "category")}
    assert len(findings(replace(ratings, time=None, **columns))) <= SEASON.raters * 0.05


def test_a_halo_is_not_taken_for_drift():
    season = replace(SEASON, examinees=1500, categories=(4,) * 6, halo=0.8, jumps={0: (0.5, -1.2)})
    assert {each for each in findings(simulate(season).ratings) if each[1] == "drift"} == {(0, "drift", "milder")}


def test_a_jump_on_a_twenty_point_scale_is_found():
    fine = replace(SEASON, categories=(20,), spread=0.5, severity_sd=0.1, step_sd=0.05, jumps={0: (0.5, 0.3)})
    (alert,) = alerts_of(simulate(fine).ratings)
    assert (alert.rater, alert.direction) == (0, "harsher")
