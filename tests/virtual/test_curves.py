import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, stats
from scipy.special import expit, log_expit

from calibration.irt import ItemPriors, calibrate
from calibration.irt.dichotomous import intercept_for
from calibration.irt.simulation import simulate_items, simulate_responses
from calibration.virtual.ability_grid import ABILITIES, NORMAL_WEIGHTS, fit_curves
from calibration.virtual.pretests import responses_for, robust_priors


@given(st.floats(-4, 6), st.floats(0.002, 0.998))
def test_intercept_gives_the_proportion_correct_by_plain_integration(slope, p_correct):
    (intercept,) = intercept_for(np.array([slope]), np.array([p_correct]))
    reached, _ = integrate.quad(lambda theta: expit(slope * theta + intercept) * np.exp(-(theta**2) / 2), -9, 9)
    assert reached / np.sqrt(2 * np.pi) == pytest.approx(p_correct, abs=1e-5)


@pytest.mark.parametrize("share", [expit(1.3 * ABILITIES - 0.4), 1.0 * (ABILITIES > 0.2), np.ones(11), np.zeros(11)])
def test_fitted_curve_is_the_posterior_mode_even_when_responses_separate(share):
    answered = 500 * NORMAL_WEIGHTS

    def cost(values):
        logits = values[0] * ABILITIES + values[1]
        likelihood = answered @ (share * log_expit(logits) + (1 - share) * log_expit(-logits))
        return -likelihood - stats.norm.logpdf(values, [1, 0], [1.5, 4]).sum()

    fitted = np.ravel(fit_curves(answered[None], (answered * share)[None]))
    assert fitted == pytest.approx(optimize.minimize(cost, [1, 0]).x, abs=1e-3)


def test_responses_for_a_precision_reach_it_in_simulation():
    random = np.random.default_rng(0)
    needed = responses_for(0.15, a=1.2, b=0.8, c=0)
    answered = random.multinomial(needed, NORMAL_WEIGHTS, 3000)
    right = random.binomial(answered, expit(1.2 * (ABILITIES - 0.8)))
    slope, intercept = fit_curves(answered, right)
    assert np.std(intercept / slope) == pytest.approx(0.15, rel=0.1)
    assert responses_for(0.15, a=1.2, b=0.8, c=0, prior=(0.3, 0.5)) < needed < responses_for(0.15, a=1.2, b=0.8, c=0.2)


def test_a_prior_pulls_where_it_is_near_and_yields_where_it_is_wrong():
    random = np.random.default_rng(1)
    responses = simulate_responses(random, simulate_items(random, 20), random.normal(size=40))
    preliminary = calibrate(responses)
    own = preliminary.parameters.intercept[:2]
    priors = ItemPriors(("i1", "i2"), np.ones(2), np.full(2, 0.5), own + np.array([0.5, 5]), np.full(2, 0.4))

    def pull(item_priors):
        return calibrate(responses, item_priors=item_priors).parameters.intercept[:2] - own

    plain, robust = pull(priors), pull(robust_priors(priors, preliminary))
    assert robust[0] > 0.1
    assert abs(robust[1]) < 0.3 < 1.5 < plain[1]
