"""What the quick tier minimises: minus the log density, with each batch's mean measured in its standard errors.

Where few scripts are read twice, little fixes the size of a logit. With the means in logits, the joint mode would
shrink the spread and the steps by a third, to bring hundreds of means closer to their prior. In standard errors,
shrinking gains nothing, just as it gains nothing when the means and their prior's SD are integrated over.
"""

import numpy as np
from numpy.typing import NDArray

from raters.engine.inputs import Floats
from raters.engine.posterior import Posterior

DIFFERENCE_STEP, PROBES = 0.1, 2  # logits; batches hardly interact, so that few random moves show their curvature


class Objective:
    """The priors of the batches', groups' and caseloads' means have their `log_sd` at the `start` values."""

    def __init__(self, posterior: Posterior, start: Floats) -> None:
        self._posterior, self._start, self._means = posterior, start, batch_nodes(posterior)
        self._precision = self._means * np.exp(-2 * posterior.network.log_sd)
        self._growth = _error_growth(posterior, start) if self._means.any() else np.zeros(posterior.size)

    def negative_log_density(self, coordinates: Floats) -> tuple[float, Floats]:
        posterior, network = self._posterior, self._posterior.network
        if not self._means.any():
            return posterior.negative_log_density(coordinates)
        values = posterior.values(coordinates)
        distance = values - posterior.prior_means(values)
        factor = np.exp(-2 * self._growth @ (values - self._start))
        squares, correction = self._precision @ distance**2, (1 - factor) * self._precision * distance
        # The kernel carries a linear term's gradient back to the coordinates.
        of_children = np.bincount(network.parent, correction, len(correction) + 1)[:-1]
        slopes = correction - of_children + factor * squares * self._growth
        saved = network.linear_term.copy()
        network.linear_term[:] += slopes
        value, gradient = posterior.negative_log_density(coordinates)
        network.linear_term[:] = saved
        return value + slopes @ values + (factor - 1) * squares / 2, gradient

    def rescale_priors(self, values: Floats) -> None:
        """Gives the means' priors the SDs that they have at these values."""
        self._posterior.network.log_sd[self._means] += self._growth @ (values - self._start)


def batch_nodes(posterior: Posterior) -> NDArray[np.bool_]:
    """By free node: it stands for a batch's, a group's or a caseload's mean, whose prior's SD is estimated."""
    names = {effects.family for effects in posterior.parameters.cohorts.effects}
    chosen = np.zeros(posterior.size, dtype=bool)
    for family, span in posterior.families:
        chosen[span] = family.name in names and bool(family.levels)
    return chosen


def _error_growth(posterior: Posterior, values: Floats) -> Floats:
    """The gradient, in the spread, the halo and the steps, of the log of a batch mean's standard error."""
    moves, sets_metric = np.zeros((PROBES, posterior.size)), np.zeros(posterior.size, dtype=bool)
    for family, span in posterior.families:
        sets_metric[span] = family.name in ("spread", "halo") or "steps" in family.name
        if family.name == "batch":
            moves[:, span] = np.random.default_rng(0).choice([-DIFFERENCE_STEP, DIFFERENCE_STEP], moves[:, span].shape)
    above, below = (np.array([posterior.likelihood(values + sign * move)[1] for move in moves]) for sign in (1, -1))
    curvature = ((below - above) * moves).sum()
    if curvature <= 0:
        return np.zeros(posterior.size)
    third_derivative = (above + below - 2 * posterior.likelihood(values)[1]).sum(axis=0)
    return np.asarray(np.clip(third_derivative / curvature, -1, 1) * sets_metric)
