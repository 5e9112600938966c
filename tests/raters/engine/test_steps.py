from dataclasses import replace

import numpy as np
import pytest

from raters.engine import full
from raters.engine.inference import fit
from raters.engine.simulation import Season, simulate
from raters.engine.steps import step_basis


@pytest.mark.parametrize("used", [range(5), range(4), range(2, 5), range(1, 2)])
def test_coordinates_are_orthonormal_and_keep_the_steps_sum_at_zero(used):
    basis = step_basis(6, 6, used)
    assert basis.T @ basis == pytest.approx(np.eye(4))
    assert basis.sum(axis=0) == pytest.approx(np.zeros(4))


def test_a_score_that_nobody_gave_does_not_slow_the_sampler(monkeypatch):
    ratings = simulate(Season(examinees=200, raters=8, slots=2, readings=3)).ratings
    monkeypatch.setattr(full, "ATTEMPTS", 1)
    stated, own = fit(replace(ratings, scales=(np.arange(1.0, 7),))), fit(ratings, tier="quick")
    assert stated.diagnostics.ess_min > full.LEAST_ESS
    assert stated.relative_severity.mean == pytest.approx(own.relative_severity.mean, abs=0.1)
