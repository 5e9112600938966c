"""Predictions as priors for the pre-test calibration."""

import numpy as np

from calibration.irt import Calibration, ItemPriors
from calibration.predictions import selectors
from calibration.virtual.pretests import yielding
from itembank.items.models import Stage


def pretest_priors(unaided: Calibration) -> ItemPriors | None:
    """For the predicted items of a calibration that had no such priors. Its items are versions' ids."""
    # Items on a scale of their own are not on the one that was predicted.
    free = np.array(unaided.parameters.items)[~unaided.anchored & (unaided.scale == 1)]
    predictions = selectors.standing_predictions().filter(version__in=free.tolist())
    rows = predictions.exclude(version__parameters__stage=Stage.APPROVED).values_list(
        "version", "a", "sd_a", "intercept", "sd_intercept"
    )
    if not rows:
        return None
    versions, *values = zip(*rows, strict=True)
    return yielding(ItemPriors(tuple(map(str, versions)), *map(np.array, values)), unaided)
