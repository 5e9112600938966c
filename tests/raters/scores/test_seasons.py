"""What the fair score promises, with the real engine."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks import fair_scores
from raters.analysis.design import make_design
from raters.analysis.estimation import fit_design, fit_monitored
from raters.analysis.tabulation import tabulate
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
