"""How well the ratings tell one examinee, rater or item from another."""

import math

from raters.engine import Estimate


def separation(estimate: Estimate) -> dict[str, float]:
    """Wright's separation and strata, and reliability.

    Posterior means are shrunk, so their variance is the true variance that FACETS gets by subtracting the error.
    """
    spread = float(estimate.mean.std())
    error = math.sqrt((estimate.sd**2).mean())
    ratio = spread / error if error > 0 else math.nan
    return {
        "count": len(estimate.mean),
        "spread": spread,
        "error": error,
        "separation": ratio,
        "strata": (4 * ratio + 1) / 3,
        "reliability": ratio**2 / (1 + ratio**2),
    }
