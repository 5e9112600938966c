"""Climb the marginal posterior by L-BFGS, with an EM step as its first guess at each direction.

EM crawls along the few directions that move a whole scale. The curvature pairs learn those within a
few passes, while the complete-data information takes care of the thousands of others.
"""

from collections import deque

import numpy as np

from calibration.irt.arrays import Floats
from calibration.irt.likelihood import Evaluation

MAX_ITERATIONS = 1_000
MEMORY = 40
# Twice the gain still expected, in log-likelihood: estimates end within ~0.01 standard errors.
TOLERANCE = 1e-5
LONGEST_STEP = 1.5


def maximise(point: Evaluation, tolerance: float = TOLERANCE) -> tuple[Evaluation, int, bool]:
    """The best point found, the iterations taken, and whether it is a maximum."""
    pairs: deque[tuple[Floats, Floats]] = deque(maxlen=MEMORY)
    for iteration in range(MAX_ITERATIONS):
        direction = _direction(point, pairs)
        if np.vdot(direction, point.gradient) < tolerance:
            return point, iteration, True
        better = _line_search(point, direction)
        if better is None:
            if not pairs:
                return point, iteration, False
            pairs.clear()
            continue
        step, change = better.values - point.values, point.gradient - better.gradient
        if np.vdot(step, change) > 0:
            pairs.append((step, change))
        point = better
    return point, MAX_ITERATIONS, False


def _direction(point: Evaluation, pairs: deque[tuple[Floats, Floats]]) -> Floats:
    """The two-loop recursion (Nocedal 1980)."""
    direction, weights = point.gradient.copy(), []
    for step, change in reversed(pairs):
        weights.append(np.vdot(step, direction) / np.vdot(step, change))
        direction -= weights[-1] * change
    direction = np.linalg.solve(point.complete_information, direction[:, :, None])[:, :, 0]
    for (step, change), weight in zip(pairs, reversed(weights), strict=True):
        direction += (weight - np.vdot(change, direction) / np.vdot(step, change)) * step
    return direction


def _line_search(point: Evaluation, direction: Floats) -> Evaluation | None:
    # Reining in each unit by itself stops one flat item from shortening everybody's step.
    step = direction / np.maximum(np.abs(direction).max(axis=1, keepdims=True) / LONGEST_STEP, 1)
    if np.vdot(step, point.gradient) <= 0:
        step = direction * min(1.0, LONGEST_STEP / np.abs(direction).max())
    for _ in range(20):
        trial = point.model.at(point.values + step)
        if trial.log_posterior >= point.log_posterior + 1e-4 * np.vdot(step, point.gradient):
            return trial
        step = step * 0.4
    return None
