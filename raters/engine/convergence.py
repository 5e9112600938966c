"""Rank-normalised split R-hat and bulk ESS (Vehtari et al. 2021), for thousands of parameters at once.

ArviZ, against which this is tested, takes one parameter at a time and is eight times slower: it would add about a tenth
to a full fit, of 2,000 ratings or of 10,000.
"""

import numpy as np
from scipy import fft, special

from raters.engine.inputs import Floats

_BATCH = 256


def rhat_and_ess(draws: Floats) -> tuple[Floats, Floats]:
    """`draws` is (chains, an even number of draws, parameters)."""
    rhat, ess = np.empty((2, draws.shape[2]))
    chains, count = draws.shape[:2]
    scores = special.ndtri((np.arange(1, chains * count + 1) - 3 / 8) / (chains * count + 1 / 4)).astype(np.float32)
    for start in range(0, draws.shape[2], _BATCH):
        batch = slice(start, start + _BATCH)
        values = np.ascontiguousarray(draws[..., batch].reshape(chains * count, -1).T)
        folded = np.abs(values - np.median(values, axis=1, keepdims=True))
        bulk, tails = (_by_rank(part, scores).reshape(len(part), 2 * chains, -1) for part in (values, folded))
        rhat[batch], ess[batch] = np.maximum(_rhat(bulk), _rhat(tails)), _ess(bulk)
    return rhat, ess


def _by_rank(values: Floats, scores: Floats) -> Floats:
    ranked = np.empty(values.shape, dtype=scores.dtype)
    np.put_along_axis(ranked, values.argsort(axis=1), scores, axis=1)
    return ranked


def _variances(halves: Floats) -> tuple[Floats, Floats]:
    within = halves.var(axis=2, ddof=1).mean(axis=1)
    return within, within * (1 - 1 / halves.shape[2]) + halves.mean(axis=2).var(axis=1, ddof=1)


def _rhat(halves: Floats) -> Floats:
    within, overall = _variances(halves)
    return np.asarray(np.sqrt(overall / within))


def _ess(halves: Floats) -> Floats:
    """Geyer's initial monotone sequence."""
    _, chains, count = halves.shape
    spectrum = fft.rfft(halves - halves.mean(axis=2, keepdims=True), 2 * count)
    covariance = fft.irfft((np.abs(spectrum) ** 2).mean(axis=1))[:, : count // 2 * 2] / count
    within, overall = _variances(halves)
    correlation = 1 - (within[:, None] - covariance) / overall[:, None]
    correlation[:, 0] = 1
    pairs = np.minimum.accumulate(np.maximum(correlation[:, ::2] + correlation[:, 1::2], 0), axis=1)
    after = 2 * np.minimum((pairs > 0).sum(axis=1), pairs.shape[1] - 1)
    time = 2 * pairs.sum(axis=1) - 1 + np.maximum(correlation[np.arange(len(pairs)), after], 0)
    return np.asarray(chains * count / np.maximum(time, 1 / np.log10(chains * count)))
