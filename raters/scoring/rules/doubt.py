"""Whose grade is most likely wrong."""

import numpy as np
from scipy.special import ndtr

from raters.engine.inputs import Floats


def chance_wrong(*, score: Floats, fair_score: Floats, sd: Floats, cuts: Floats) -> Floats:
    """The chance that the true score lies outside the grade that `score` earns.

    The true score is taken as normal about `fair_score`, which is also the `score` unless that goes unadjusted.
    """
    edges = np.r_[-np.inf, cuts, np.inf]
    level = np.searchsorted(cuts, score, side="right")
    sd = np.maximum(sd, 1e-9)  # an anchored ability has none
    return np.asarray(ndtr((edges[level] - fair_score) / sd) + ndtr((fair_score - edges[level + 1]) / sd))
