"""Right-or-wrong items as arrays of a, d and c, in logits, and their proportion correct in a N(0, 1) population."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit

from calibration.irt.arrays import Floats
from calibration.irt.parameters import ItemParameters

# Quadrature over N(0, 1).
_NODES = np.linspace(-5, 5, 101)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()


def probability_correct(theta: Floats, slope: ArrayLike, intercept: ArrayLike, guessing: ArrayLike = 0.0) -> Floats:
    """(items, θ). The parameters broadcast against each other."""
    a, d, c = np.broadcast_arrays(*np.atleast_1d(slope, intercept, guessing))
    return np.asarray(ItemParameters(("",) * len(a), a, d[:, None], c).curves(theta).probability[1])


def proportion_correct(slope: ArrayLike, intercept: ArrayLike, guessing: ArrayLike = 0.0) -> Floats:
    return np.asarray(probability_correct(_NODES, slope, intercept, guessing) @ _WEIGHTS)


def intercept_for(slope: Floats, p_correct: Floats) -> Floats:
    """The intercept at which the population gets `p_correct` right, by Newton's method on its logit."""
    target = log_odds(p_correct)
    intercept = target.copy()
    for _ in range(12):
        curve = probability_correct(_NODES, slope, intercept)
        reached = curve @ _WEIGHTS
        intercept += (target - logit(reached)) * reached * (1 - reached) / ((curve * (1 - curve)) @ _WEIGHTS)
    return intercept


def log_odds(p_correct: Floats) -> Floats:
    return np.asarray(logit(np.clip(p_correct, 1e-4, 1 - 1e-4)))
