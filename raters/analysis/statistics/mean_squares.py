"""Infit and outfit mean squares (Wright & Masters 1982)."""

import numpy as np
import pandas as pd

from raters.engine import Predictions
from raters.engine.inputs import Floats, Indices


def mean_squares(unit: Indices, score: Floats, predictions: Predictions) -> pd.DataFrame:
    """For each rater or item. Both average 1; above is noisier than the model expects, below is more muted."""
    squared = np.square(score - predictions.expected)
    variance = np.maximum(predictions.variance, 1e-6)
    return pd.DataFrame(
        {
            "infit": np.bincount(unit, squared) / np.bincount(unit, variance),
            "outfit": np.bincount(unit, squared / variance) / np.bincount(unit),
        }
    )
