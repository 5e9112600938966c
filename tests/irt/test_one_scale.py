import numpy as np
import pytest
from numpy.testing import assert_allclose

from calibration.irt import calibrate, estimate_abilities
from calibration.irt.linking import calibrate_and_link
from calibration.irt.simulation import simulate_items, simulate_responses
from tests.irt.helpers import made_easier, simulated, stacked, with_cohorts


@pytest.mark.parametrize("method", [None, "stocking-lord", "mean-sigma"])
def test_an_abler_cohort_leaves_new_difficulties_unbiased(method):
    truth, responses = simulated(1, 4000, 40, mean=0.5)
    anchors = truth.take(range(20))
    calibration = calibrate_and_link(responses, anchors, method) if method else calibrate(responses, anchors=anchors)
    assert abs((calibration.parameters.difficulty - truth.difficulty)[20:].mean()) < 0.05
    assert calibration.cohorts[0].mean == pytest.approx(0.5, abs=0.06)
    assert not calibration.moved


def test_linking_carries_standard_errors_along():
    _, responses = simulated(2, 500, 12)
    free = calibrate(responses)
    linked = calibrate_and_link(responses, free.parameters.rescaled(1.5, 1.0), "mean-sigma")
    assert (linked.links[0].stretch, linked.links[0].shift) == pytest.approx((1.5, 1.0))
    assert_allclose(linked.se_difficulty, 1.5 * free.se_difficulty)
    assert_allclose(linked.se_slope, free.se_slope / 1.5)


def test_anchors_far_from_zero_set_the_scale():
    truth, responses = simulated(3, 2000, 30)
    far = truth.rescaled(2.0, 5.0)
    calibration = calibrate(responses, anchors=far.take(range(15)))
    assert (calibration.cohorts[0].mean, calibration.cohorts[0].sd) == pytest.approx((5, 2), abs=0.15)
    assert_allclose(calibration.parameters.difficulty[:15], far.difficulty[:15])


def test_a_moved_anchor_is_freed_and_estimated_where_it_moved():
    rng = np.random.default_rng(4)
    truth = simulate_items(rng, 25)
    early = simulate_responses(rng, truth, rng.normal(size=2000))
    late = simulate_responses(rng, made_easier(truth, 3, 1.0), rng.normal(0.5, 1, 800))
    late.score[:25] = early.score[:25]
    calibration = calibrate(stacked(early, late), anchors=truth.take(range(15)))
    assert calibration.abilities.eap[2000] == pytest.approx(calibration.abilities.eap[0], abs=1e-9)
    assert calibration.moved == {"i4": ("c2",)}
    assert calibration.anchored.sum() == 14
    assert calibration.parameters.difficulty[3] == pytest.approx(
        truth.difficulty[3] - 1, abs=2.5 * calibration.se_difficulty[3]
    )


def test_an_anchor_at_its_new_value_is_not_pulled_back_by_older_cohorts():
    rng = np.random.default_rng(4)
    truth = simulate_items(rng, 25)
    leaked = made_easier(truth, 3, 1.0)
    early, late = (simulate_responses(rng, each, rng.normal(size=800)) for each in (truth, leaked))
    calibration = calibrate(stacked(early, late), anchors=leaked)
    assert calibration.moved == {"i4": ("c1",)}
    assert calibration.anchored.all()
    assert_allclose(calibration.parameters.difficulty, leaked.difficulty)


def test_equal_answers_get_equal_scores_in_any_cohort():
    rng = np.random.default_rng(5)
    truth = simulate_items(rng, 10)
    weak, able = (simulate_responses(rng, truth, rng.normal(mean, 1, 300)) for mean in (-1, 1))
    able.score[:10] = weak.score[:10]
    together = calibrate(stacked(weak, able)).abilities
    assert together.eap[0] == pytest.approx(together.eap[300], abs=1e-9)
    apart = [calibrate(each, anchors=truth, free_moved_anchors=False).abilities.eap[0] for each in (weak, able)]
    assert_allclose(apart, estimate_abilities(weak, truth).eap[0], atol=1e-9)


@pytest.fixture
def unlinked():
    truth, responses = simulated(6, 500, 20)
    return truth, responses.where((responses.examinee < 300) == (responses.item < 10))


def test_forms_with_nothing_in_common_are_separate_scales(unlinked):
    calibration = calibrate(unlinked[1])
    assert calibration.scale.tolist() == [1] * 10 + [2] * 10
    assert calibration.examinee_scale.tolist() == [1] * 300 + [2] * 200


def test_anchors_on_one_form_do_not_reach_the_other(unlinked):
    truth, responses = unlinked
    calibration = calibrate(responses, anchors=truth.rescaled(1, 2).take(range(15, 20)))
    assert calibration.scale.tolist() == [2] * 10 + [1] * 10
    assert [round(cohort.mean) for cohort in calibration.cohorts] == [2, 0]


@pytest.mark.parametrize("cohorts", [(500,), (300, 200)])
def test_assuming_equivalent_groups_joins_them(unlinked, cohorts):
    truth, responses = unlinked
    shifted = truth.rescaled(1, 2)
    calibration = calibrate(
        with_cohorts(responses, *cohorts), anchors=shifted.take(range(15, 20)), equivalent_groups=True
    )
    assert set(calibration.scale) == {1}
    assert set(calibration.linked_set) == {1, 2}
    assert abs((calibration.parameters.difficulty - shifted.difficulty)[:10].mean()) < 0.25
