"""Rater models: arrays in, estimates out. Importing this package loads nothing heavier than NumPy."""

from raters.engine.comparison import compare
from raters.engine.inputs import DEFAULT_MODEL, MODELS, Anchors, Model, Progress, Ratings, Tier, WarmStart
from raters.engine.results import Alert, Comparison, Diagnostics, Estimate, Fit, Predictions

__all__ = [
    "DEFAULT_MODEL",
    "MODELS",
    "Alert",
    "Anchors",
    "Comparison",
    "Diagnostics",
    "Estimate",
    "Fit",
    "Model",
    "Predictions",
    "Progress",
    "Ratings",
    "Tier",
    "WarmStart",
    "compare",
]
