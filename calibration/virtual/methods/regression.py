"""Gaussian-process regression on a weighted sum of kernels (Rasmussen and Williams 2006, chapter 5)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack
from scipy.optimize import minimize

from calibration.irt.arrays import Floats
from calibration.virtual.bank import Rows

# Kernel weights settle on a few hundred items, and each step of their search costs the cube.
SEARCH_ITEMS = 500
EXPECTED_SIGNAL, EXPECTED_NOISE = 0.8, 0.5


@dataclass(frozen=True, eq=False)
class Regression:
    """The prediction is `level + Σ kernels[k] @ coefficients[k]`."""

    level: float
    coefficients: Floats  # (kernels, items)
    held_out: Floats  # each item's prediction from the items outside its group


def regress(
    kernels: Sequence[NDArray[np.float32]], target: Floats, variance: Floats, groups: Rows, freedom: float
) -> Regression:
    """Each kernel is (items, items). `variance` is each target's own, so that a badly measured
    item counts for less. `freedom` is the prior SD of the log weights."""
    centre, spread = float(target.mean()), max(float(target.std()), 1e-6)
    target, variance = (target - centre) / spread, variance / spread**2
    few = slice(SEARCH_ITEMS)
    weights = _weights(np.array([kernel[few, few] for kernel in kernels], float), target[few], variance[few], freedom)
    summed = sum(np.float32(weight) * kernel for weight, kernel in zip(weights[:-1], kernels, strict=True))
    precision, _ = _inverse(summed + 1.0 + np.diag(weights[-1] + variance))
    dual = precision @ target
    held_out = target - dual / np.diag(precision)
    for group in np.flatnonzero(np.bincount(groups) > 1):
        rows = np.flatnonzero(groups == group)
        held_out[rows] = target[rows] - np.linalg.solve(precision[np.ix_(rows, rows)], dual[rows])
    return Regression(centre + spread * dual.sum(), spread * np.outer(weights[:-1], dual), centre + spread * held_out)


def blend_weights(held_out: Floats, target: Floats) -> Floats:
    """Weights for the rows of `held_out`: how often each is best when the items are resampled."""
    resamples = np.random.default_rng(0).exponential(size=(len(target), 500))
    best = ((held_out - target) ** 2 @ resamples).argmin(axis=0)
    return np.bincount(best, minlength=len(held_out)) / len(best)


def _weights(kernels: Floats, target: Floats, variance: Floats, freedom: float) -> Floats:
    """The most probable weight of each kernel, and last the noise variance."""
    flat = kernels.reshape(len(kernels), len(target) ** 2)
    expected = np.log([*(EXPECTED_SIGNAL / len(kernels) for _ in kernels), EXPECTED_NOISE])

    def cost(logs: Floats) -> tuple[float, Floats]:
        weights = np.exp(logs)
        summed = (weights[:-1] @ flat).reshape(len(target), -1)
        precision, log_determinant = _inverse(summed + 1.0 + np.diag(weights[-1] + variance))
        dual = precision @ target
        change = precision - np.outer(dual, dual)
        departure = (logs - expected) / freedom
        value = float(target @ dual + log_determinant + departure @ departure) / 2
        return value, weights * np.r_[flat @ change.ravel(), change.trace()] / 2 + departure / freedom

    bounds = [(-12.0, 2.0)] * len(kernels) + [(-4.0, 2.0)]
    return np.asarray(np.exp(minimize(cost, expected, jac=True, bounds=bounds, options={"ftol": 1e-4}).x))


def _inverse(covariance: Floats) -> tuple[Floats, float]:
    """The inverse and the log determinant."""
    factor, _ = lapack.dpotrf(covariance, lower=True)
    lower, _ = lapack.dpotri(factor, lower=True)
    return lower + np.tril(lower, -1).T, 2 * float(np.log(np.diag(factor)).sum())
