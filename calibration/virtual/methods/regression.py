"""Gaussian-process regression on a weighted sum of kernels (Rasmussen and Williams 2006, chapter 5)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack
from scipy.optimize import minimize

from calibration.irt.arrays import Floats
from calibration.virtual.bank import Rows

# A few hundred items determine the kernel weights, and each step of their search costs n³.
SEARCH_ITEMS = 500
EXPECTED_SIGNAL, EXPECTED_NOISE = 0.8, 0.5


@dataclass(frozen=True, eq=False)
class Regression:
    """The posterior mean is `constant + Σ kernels[k] @ coefficients[k]`."""

    constant: float
    coefficients: Floats  # (kernels, items)
    held_out: Floats  # leave-one-group-out predictions, in closed form (section 5.4.2)


def regress(
    kernels: Sequence[NDArray[np.float32]], target: Floats, variance: Floats, groups: Rows, log_weight_sd: float
) -> Regression:
    """Each kernel is (items, items). `variance` is each target's own, so that a badly measured
    item counts for less. `log_weight_sd` is the prior SD of the log weights."""
    centre, spread = float(target.mean()), max(float(target.std()), 1e-6)
    target, variance = (target - centre) / spread, variance / spread**2
    first = slice(SEARCH_ITEMS)
    weights = _weights(
        np.array([kernel[first, first] for kernel in kernels], float), target[first], variance[first], log_weight_sd
    )
    summed = sum(np.float32(weight) * kernel for weight, kernel in zip(weights[:-1], kernels, strict=True))
    precision, _ = _inverse(summed + 1.0 + np.diag(weights[-1] + variance))
    alpha = precision @ target
    held_out = target - alpha / np.diag(precision)
    for group in np.flatnonzero(np.bincount(groups) > 1):
        rows = np.flatnonzero(groups == group)
        held_out[rows] = target[rows] - np.linalg.solve(precision[np.ix_(rows, rows)], alpha[rows])
    return Regression(centre + spread * alpha.sum(), spread * np.outer(weights[:-1], alpha), centre + spread * held_out)


def blend_weights(held_out: Floats, target: Floats) -> Floats:
    """Weights for the rows of `held_out`: how often each is best in a Bayesian bootstrap of items (Rubin 1981)."""
    resamples = np.random.default_rng(0).exponential(size=(len(target), 500))
    best = ((held_out - target) ** 2 @ resamples).argmin(axis=0)
    return np.bincount(best, minlength=len(held_out)) / len(best)


def _weights(kernels: Floats, target: Floats, variance: Floats, log_weight_sd: float) -> Floats:
    """The posterior mode of each kernel's weight, and last of the noise variance, under lognormal priors."""
    flat = kernels.reshape(len(kernels), len(target) ** 2)
    expected = np.log([*(EXPECTED_SIGNAL / len(kernels) for _ in kernels), EXPECTED_NOISE])

    def cost(logs: Floats) -> tuple[float, Floats]:
        weights = np.exp(logs)
        summed = (weights[:-1] @ flat).reshape(len(target), -1)
        precision, log_determinant = _inverse(summed + 1.0 + np.diag(weights[-1] + variance))
        alpha = precision @ target
        change = precision - np.outer(alpha, alpha)
        prior_z = (logs - expected) / log_weight_sd
        value = float(target @ alpha + log_determinant + prior_z @ prior_z) / 2
        return value, weights * np.r_[flat @ change.ravel(), change.trace()] / 2 + prior_z / log_weight_sd

    bounds = [(-12.0, 2.0)] * len(kernels) + [(-4.0, 2.0)]
    return np.asarray(np.exp(minimize(cost, expected, jac=True, bounds=bounds, options={"ftol": 1e-4}).x))


def _inverse(covariance: Floats) -> tuple[Floats, float]:
    """The inverse and the log determinant."""
    factor, _ = lapack.dpotrf(covariance, lower=True)
    lower, _ = lapack.dpotri(factor, lower=True)
    return lower + np.tril(lower, -1).T, 2 * float(np.log(np.diag(factor)).sum())
