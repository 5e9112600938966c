"""Numerical results as values that JSON can hold."""

import math
from typing import Any

import numpy as np


def json_value(value: Any) -> Any:
    """A copy in which NumPy's values are Python's, tuples are lists, and NaN and infinity are None."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: json_value(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [json_value(inner) for inner in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
