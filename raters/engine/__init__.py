"""Rater models: arrays in, estimates out. Importing this package loads nothing heavier than NumPy."""

import warnings

from raters.engine.comparison import compare
from raters.engine.inputs import DEFAULT_MODEL, MODELS, Anchors, Model, Progress, Ratings, Tier, WarmStart
from raters.engine.results import Alert, Comparison, Diagnostics, Estimate, FittedModel, Predictions

__all__ = [
    "DEFAULT_MODEL",
    "MODELS",
    "Alert",
    "Anchors",
    "Comparison",
    "Diagnostics",
    "Estimate",
    "FittedModel",
    "Model",
    "Predictions",
    "Progress",
    "Ratings",
    "Tier",
    "WarmStart",
    "compare",
]

# The full tier's libraries import ArviZ, which would announce its next major version on the console once a day.
warnings.filterwarnings("ignore", r"\s*ArviZ is undergoing", FutureWarning)
