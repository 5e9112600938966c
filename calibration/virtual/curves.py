"""Response curves P(θ) = c + (1 − c) / (1 + exp(−(a θ + d))), in logits, for a N(0, 1) population."""

import numpy as np
from scipy.special import expit, logit, ndtr

from calibration.irt.arrays import Floats

# Abilities are rounded to these, so that training costs the same for any number of people.
ABILITIES = np.linspace(-2.5, 2.5, 11)
EDGES = (ABILITIES[1:] + ABILITIES[:-1]) / 2
NORMAL_SHARES = np.diff(np.r_[0, ndtr(EDGES), 1])

# Below this slope, b = −d / a says more about the priors than about the item.
FLAT_SLOPE = 0.2

_NODES = np.linspace(-5, 5, 101)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()


def probabilities(slope: Floats, intercept: Floats, guessing: Floats | float = 0.0, at: Floats = ABILITIES) -> Floats:
    """(items, abilities)."""
    floor = np.reshape(guessing, (-1, 1))
    return np.asarray(floor + (1 - floor) * expit(np.outer(slope, at) + intercept[:, None]))


def proportion_correct(slope: Floats, intercept: Floats, guessing: Floats | float = 0.0) -> Floats:
    return np.asarray(probabilities(slope, intercept, guessing, _NODES) @ _WEIGHTS)


def intercept_for(slope: Floats, p_correct: Floats) -> Floats:
    """The intercept at which the population gets `p_correct` right."""
    target = log_odds(p_correct)
    intercept = target.copy()
    for _ in range(12):
        curve = probabilities(slope, intercept, at=_NODES)
        reached = curve @ _WEIGHTS
        intercept += (target - logit(reached)) * reached * (1 - reached) / ((curve * (1 - curve)) @ _WEIGHTS)
    return intercept


def log_odds(p_correct: Floats) -> Floats:
    return np.asarray(logit(np.clip(p_correct, 1e-4, 1 - 1e-4)))


def fit_curves(answered: Floats, right: Floats) -> tuple[Floats, Floats]:
    """Slopes and intercepts from counts at `ABILITIES`, (items, abilities), with θ held fixed.

    The priors, a ~ N(1, 1.5²) and d ~ N(0, 4²), keep perfectly separated responses finite.
    """
    design = np.c_[ABILITIES, np.ones(len(ABILITIES))]
    mean, precision = np.array([1.0, 0.0]), np.array([1.5, 4.0]) ** -2
    values = np.zeros((len(right), 2))
    for _ in range(200):
        curve = expit(values @ design.T)
        gradient = (right - answered * curve) @ design - precision * (values - mean)
        curvature = np.einsum("it,tp,tq->ipq", answered * curve * (1 - curve), design, design) + np.diag(precision)
        step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        values += step / np.maximum(np.abs(step).max(axis=1, keepdims=True), 1)
        if np.abs(step).max(initial=0) < 1e-9:
            break
    return values[:, 0], values[:, 1]
