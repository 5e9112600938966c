"""Predictions as priors in a pre-test, and the sample size that a pre-test needs."""

from bisect import bisect_left
from dataclasses import replace

import numpy as np

from calibration.irt import CalibrationResult, ItemPriors
from calibration.irt.arrays import Floats
from calibration.irt.dichotomous import probability_correct
from calibration.virtual.ability_grid import ABILITIES, NORMAL_WEIGHTS

TOLERATED_Z = 2.0
# However alike a bank's items have been, the next may differ.
NARROWEST_SD = 0.15
MOST_RESPONSES = 1_000_000


def robust_priors(priors: ItemPriors, preliminary: CalibrationResult) -> ItemPriors:
    """Against prior-data conflict, widen each SD until |estimate − mean| ≤ 2 √(SD² + SE²).

    `preliminary` was calibrated under weak priors. Shrinkage then falls as the conflict grows, as with a heavy tail.
    """
    rows = preliminary.parameters.positions(priors.items)

    def widened(mean: Floats, sd: Floats, estimate: Floats, error: Floats) -> Floats:
        needed = ((estimate[rows] - mean) / TOLERATED_Z) ** 2 - error[rows] ** 2
        return np.asarray(np.sqrt(np.fmax(np.maximum(sd, NARROWEST_SD) ** 2, needed)))

    found = preliminary.parameters
    return replace(
        priors,
        slope_sd=widened(priors.slope_mean, priors.slope_sd, found.slope, preliminary.se_slope),
        intercept_sd=widened(priors.intercept_mean, priors.intercept_sd, found.intercept, preliminary.se_intercept),
    )


def responses_for(precision: float, *, a: float, b: float, c: float, prior: tuple[float, float] | None = None) -> int:
    """Responses from a N(0, 1) population that give b this standard error, by the delta method with θ known.

    `prior` is the SD of the slope and of the intercept.
    """
    probability = probability_correct(ABILITIES, a, -a * b, c)[0].clip(1e-12, 1 - 1e-12)
    weights = NORMAL_WEIGHTS * (1 - probability) / probability * ((probability - c) / (1 - c)) ** 2
    regressors = np.c_[ABILITIES, np.ones(len(probability))]
    information = regressors.T @ (weights[:, None] * regressors)
    known = np.diag(np.maximum(prior, NARROWEST_SD) ** -2.0) if prior else 1e-9 * np.eye(2)
    gradient = np.array([b, 1.0]) / a

    def precise_with(responses: int) -> bool:
        return bool(gradient @ np.linalg.solve(known + responses * information, gradient) <= precision**2)

    return bisect_left(range(MOST_RESPONSES), True, key=precise_with)
