"""Whether an item grew easier or harder over time for examinees of equal ability, as a leaked one does."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from calibration.irt.arrays import Floats, Integers

FEWEST_EACH_SIDE = 30
FALSE_ALARM_RATE = 0.005
# The same rate for the maximum over every split but the outer twentieths.
CONTINUOUS_THRESHOLD = 3.6
SMALLEST_SHIFT = 0.3
PERIODS = 12


@dataclass(frozen=True)
class Drift:
    """Shifts are in the log-odds of a higher score: positive is easier."""

    onset: float  # the time of the first response after the likeliest change
    shift: float
    z: float
    found: bool
    times: list[float]  # the rest describe periods, for the plot
    shifts: list[float]
    errors: list[float]


def find_drift(time: Floats, residual: Floats, variance: Floats) -> Drift | None:
    """Scan one item's responses for the split in time at which its residuals differ most."""
    order = np.argsort(time, kind="stable")[: np.isfinite(time).sum()]
    time = time[order]
    residuals, information = (np.r_[0, values[order].cumsum(dtype=float)] for values in (residual, variance))
    # Responses with one time stamp have no order among them, so no split may fall between them.
    changes = np.flatnonzero(np.diff(time)) + 1
    margin = max(FEWEST_EACH_SIDE, len(time) // 20)
    splits = changes[(changes >= margin) & (changes <= len(time) - margin)]
    if not len(splits):
        return None

    before, after = information[splits], information[-1] - information[splits]
    shifts = (residuals[-1] - residuals[splits]) / after - residuals[splits] / before
    # The added 1 guards against the skew of counts when nearly all are right or wrong.
    z = shifts / np.sqrt(1 / before + 1 / after) * np.sqrt(1 - 1 / (np.minimum(before, after) + 1))
    best = int(np.abs(z).argmax())
    threshold = min(CONTINUOUS_THRESHOLD, -ndtri(FALSE_ALARM_RATE / 2 / len(splits)))
    found = bool(abs(z[best]) > threshold and abs(shifts[best]) >= SMALLEST_SHIFT)

    edges = _period_edges(changes, len(time))
    weight = np.diff(information[edges])
    return Drift(
        onset=float(time[splits[best]]),
        shift=float(shifts[best]),
        z=float(z[best]),
        found=found,
        times=time[(edges[:-1] + edges[1:]) // 2].tolist(),
        shifts=(np.diff(residuals[edges]) / weight).round(3).tolist(),
        errors=(weight**-0.5).round(3).tolist(),
    )


def _period_edges(changes: Integers, count: int) -> Integers:
    periods = min(PERIODS, count // FEWEST_EACH_SIDE)
    if len(changes) >= periods:
        wanted = np.linspace(0, count, periods + 1)[1:-1]
        changes = changes[np.minimum(np.searchsorted(changes, wanted), len(changes) - 1)]
    return np.unique(np.r_[0, changes, count])
