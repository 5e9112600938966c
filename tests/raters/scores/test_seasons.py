"""What the fair score promises, with the real engine."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks import fair_scores
from raters.analysis.design import make_design
from raters.analysis.estimation import fit_design, fit_monitored
from raters.analysis.tabulation import tabulate
from raters.reporting.sentences import in_words
from tests.raters.samples import read, simulated

SEASON = replace(fair_scores.SEASON, raters=10, slots=3)
TIERS = pytest.mark.parametrize("tier", ["quick", "full"])


@TIERS
def test_identical_raters_give_the_raw_means_grades(tier):
    found = fair_scores.identical_raters(SEASON, tier, seed=0)
    assert found["grades changed"] <= 0.02
    assert found["once less twice"] <= 0.01


@TIERS
def test_a_mark_is_worth_the_same_in_a_strong_season_and_a_weak_one(tier):
    assert fair_scores.seasons_apart(SEASON, tier, seed=0)["mean gap"] <= 0.1


@TIERS
def test_the_raters_effect_is_removed_and_the_spread_kept(tier):
    found = fair_scores.unequal_raters(SEASON, tier, seed=0)
    assert 0.8 <= found["effect removed"] <= 1.1
    assert found["spread kept"] >= 0.9


def analysed(ratings, **options):
    design = make_design(read(ratings), **options)
    fit = fit_design(design, model="adaptive", tier="quick")
    return tabulate(design, fit, monitoring=fit_monitored(design, model="adaptive"))


def test_a_monitored_rater_is_described_and_moves_nothing():
    human = simulated(examinees=400, raters=6, slots=4)
    machine = human.iloc[::2].assign(rater="machine", id="m" + human["id"], score=np.minimum(human["score"] + 1, 5))
    machine["rated_at"] -= pd.Timedelta(days=1)
    alone, beside = analysed(human), analysed(pd.concat([machine, human]), monitored=["machine"])
    pd.testing.assert_frame_equal(alone.tables["abilities"], beside.tables["abilities"])
    pd.testing.assert_frame_equal(alone.tables["raters"], beside.tables["raters"].head(6))
    row = beside.tables["raters"].iloc[6]
    assert (row["rater"], row["counted"]) == ("machine", False)
    assert row["severity"] < alone.summary["reference_severity"] - 1
    assert ("machine", "severity") in beside.tables["alerts"][["rater", "kind"]].itertuples(index=False)
    assert set(beside.tables["severity"]["slot"]) == {1, 2, 3, 4}


@pytest.mark.parametrize("named", [True, False])
def test_a_good_school_keeps_its_marks(named):
    random, school = np.random.default_rng(0), np.arange(4800) // 40
    level = random.normal(0, 0.6, 120)[school]
    ability, twice = level + random.normal(0, 1.15, len(school)), np.flatnonzero(random.random(len(school)) < 0.2)
    script = np.r_[np.arange(len(school)), twice]
    rater = np.r_[school % 30, (school[twice] + random.integers(1, 30, len(twice))) % 30]
    logits = np.insert((ability[script, None] - np.linspace(-2, 2, 4)).cumsum(axis=1), 0, 0, axis=1)
    score = (logits + random.gumbel(size=logits.shape)).argmax(axis=1) + 1
    marks = pd.DataFrame({"examinee": script, "rater": rater, "day": school[script] // 30, "score": score})
    analysis = analysed(marks.assign(school=[f"s{n}" for n in school[script]]) if named else marks)
    scores = analysis.tables["abilities"].astype({"examinee": int}).sort_values("examinee")
    raw, fair = np.polyfit(level, scores[["raw_mean", "fair_score"]], 1)[0]
    assert fair >= 0.9 * raw
    assert analysis.summary["batch_spread"] == pytest.approx(0.6, abs=0.2)
    assert (analysis.tables["alerts"]["kind"] == "drift").sum() <= 1


def test_where_nothing_can_show_how_batches_differ_it_says_what_it_assumes():
    summary = in_words(analysed(simulated(examinees=300, raters=4, readings=1, slots=2))).summary
    assert any("Batches are assumed to differ" in caution for caution in summary["cautions"])
