"""The abilities at which responses are counted and virtual examinees answer, and a 2PL fitted to such counts."""

import numpy as np
from scipy.special import expit, ndtr

from calibration.irt.arrays import Floats
from calibration.irt.specification import INTERCEPT_PRIOR, SLOPE_PRIOR

# Abilities are rounded to these, so that training costs the same for any number of people.
ABILITIES = np.linspace(-2.5, 2.5, 11)
EDGES = (ABILITIES[1:] + ABILITIES[:-1]) / 2
NORMAL_WEIGHTS = np.diff(np.r_[0, ndtr(EDGES), 1])


def fit_curves(answered: Floats, right: Floats) -> tuple[Floats, Floats]:
    """Slopes and intercepts from counts at `ABILITIES`, (items, abilities), with θ held fixed.

    Logistic regression by Newton's method. The calibration's weak priors keep perfectly separated responses finite.
    """
    regressors = np.c_[ABILITIES, np.ones(len(ABILITIES))]
    mean, sd = np.transpose([SLOPE_PRIOR, INTERCEPT_PRIOR])
    precision = sd**-2
    values = np.zeros((len(right), 2))
    for _ in range(200):
        curve = expit(values @ regressors.T)
        gradient = (right - answered * curve) @ regressors - precision * (values - mean)
        information = np.einsum("it,tp,tq->ipq", answered * curve * (1 - curve), regressors, regressors)
        step = np.linalg.solve(information + np.diag(precision), gradient[..., None])[..., 0]
        values += step / np.maximum(np.abs(step).max(axis=1, keepdims=True), 1)
        if np.abs(step).max(initial=0) < 1e-9:
            break
    return values[:, 0], values[:, 1]
