"""How well the ratings tell one examinee, rater or item from another."""

import math

from raters.engine import Estimate


def separation(estimate: Estimate, *, shrunk: bool) -> dict[str, float]:
    """Wright's separation and strata, and reliability.

    Error inflates the variance of estimates under a wide prior, and comes off as in FACETS. Estimates that are
    `shrunk` by their population's own spread have it off already.
    """
    error = math.sqrt((estimate.sd**2).mean())
    spread = math.sqrt(max(estimate.mean.var() - (0 if shrunk else error**2), 0))
    ratio = spread / error if error > 0 else math.nan
    return {
        "count": len(estimate.mean),
        "spread": spread,
        "error": error,
        "separation": ratio,
        "strata": (4 * ratio + 1) / 3,
        "reliability": ratio**2 / (1 + ratio**2),
    }
