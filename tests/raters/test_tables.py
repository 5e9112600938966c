from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from raters.analysis.statistics.agreement import agreement
from raters.analysis.statistics.bias import bias
from raters.analysis.statistics.categories import category_use
from raters.analysis.statistics.linking import linked_groups
from raters.analysis.statistics.mean_squares import mean_squares
from raters.analysis.statistics.separation import separation
from raters.engine import Anchors, Estimate, Predictions
from raters.engine.simulation import Season, simulate


def season(**settings):
    return simulate(Season(**settings), seed=1).ratings


def test_kappa_of_two_raters_is_cohens():
    ratings = season(examinees=200, raters=2)
    first, second = (ratings.category[ratings.rater == rater] for rater in (0, 1))
    by_rater, panel = agreement(ratings)
    assert by_rater["kappa"].tolist() == pytest.approx([cohen_kappa_score(first, second, weights="quadratic")] * 2)
    assert panel["exact"] == pytest.approx((first == second).mean())


def test_agreement_matches_counting_every_pair():
    ratings = season(examinees=20, raters=6, readings=4, categories=(5, 3))
    gaps = [
        abs(ratings.category[one] - ratings.category[other])
        for one, other in permutations(range(len(ratings)), 2)
        if ratings.rater[one] == 2
        and (ratings.examinee[one], ratings.item[one]) == (ratings.examinee[other], ratings.item[other])
    ]
    row = agreement(ratings)[0].loc[2]
    assert (row["exact"], row["adjacent"]) == pytest.approx((np.equal(gaps, 0).mean(), np.less_equal(gaps, 1).mean()))


def test_a_rater_does_not_agree_with_themselves():
    ratings = season(examinees=20, raters=2)
    by_rater, _ = agreement(replace(ratings, rater=ratings.examinee % 2))
    assert by_rater["compared"].tolist() == [0, 0]
    assert by_rater["kappa"].isna().all()


def test_mean_squares_by_hand():
    predictions = Predictions(expected=np.array([2.0, 3.0]), variance=np.array([0.25, 1.0]), slope=np.ones(2))
    row = mean_squares(np.zeros(2, dtype=int), np.array([3.0, 2.0]), predictions).loc[0]
    assert (row["infit"], row["outfit"]) == pytest.approx((2 / 1.25, (4 + 1) / 2))


@pytest.mark.parametrize("shrinkage", [0.8, 1])
def test_reliability_is_the_squared_correlation_with_the_truth(shrinkage):
    random = np.random.default_rng(0)
    truth = random.normal(size=20_000)
    measured = truth + random.normal(0, 0.5, truth.size)
    posterior = Estimate.normal(shrinkage * measured, np.full(truth.size, 0.5 * np.sqrt(shrinkage)))
    found = separation(posterior, shrunk=shrinkage < 1)
    assert found["reliability"] == pytest.approx(np.corrcoef(truth, posterior.mean)[0, 1] ** 2, abs=0.01)
    assert (found["separation"], found["strata"]) == pytest.approx((2, 3), abs=0.05)


def test_category_use_lists_every_score_of_each_scale():
    ratings = season(examinees=4, raters=2, categories=(7, 3))
    use = category_use(ratings, ratings.rater, np.zeros((2, 2, 6)), np.zeros(4))
    assert len(use) == 2 * (7 + 3)
    for row in use.itertuples():
        given = (ratings.rater == row.unit) & (ratings.item == row.item) & (ratings.score == row.score)
        assert (row.count, row.share) == (given.sum(), given.sum() / 4)


def test_linked_groups_and_anchors_that_join_them():
    ratings = season(examinees=10, raters=2)
    split = replace(ratings, rater=ratings.rater + 2 * (ratings.examinee >= 3))
    by_rater, by_examinee = linked_groups(split, Anchors())
    assert (by_rater.tolist(), by_examinee.tolist()) == ([2, 2, 1, 1], [2] * 3 + [1] * 7)
    assert linked_groups(split, Anchors(severity={0: 0.1}, ability={9: 1.0}))[0].tolist() == [1] * 4


def residuals(ratings, shift):
    """Predictions whose errors are mostly shared by a reading's marks, as they are when ability is uncertain."""
    random = np.random.default_rng(0)
    shared = random.normal(size=(ratings.examinees, ratings.raters))[ratings.examinee, ratings.rater]
    error = 0.8 * shared + random.normal(0, 0.6, len(ratings)) - 0.5 * shift
    return Predictions(expected=ratings.score - error, variance=np.ones(len(ratings)), slope=np.full(len(ratings), 0.5))


@pytest.mark.parametrize("facet", ["group", "criterion"])
def test_bias_errors_are_right_when_marks_share_a_halo(facet):
    ratings = season(examinees=8000, raters=200, categories=(5, 5, 5))
    level = ratings.item if facet == "criterion" else (ratings.examinee % 4 == 0).astype(int)
    table = bias(ratings, residuals(ratings, shift=1.0 * level + 0.01 * ratings.rater), level)
    assert table["z"].std() == pytest.approx(1, abs=0.12)
    assert not table["flagged"].any()


def test_a_biased_rater_is_flagged_with_the_size():
    ratings = season(examinees=4000, raters=20)
    level = ratings.examinee % 2
    table = bias(ratings, residuals(ratings, shift=np.where(ratings.rater == 3, 2.0 * level - 1, 0)), level)
    flagged = table[table["flagged"]]
    assert flagged["rater"].tolist() == [3, 3]
    assert flagged["bias"].tolist() == pytest.approx([-1, 1], abs=0.25)
