"""What a prediction does for a pre-test, and how large the pre-test must be."""

from bisect import bisect_left
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from calibration.irt.arrays import Floats
from calibration.virtual import curves

if TYPE_CHECKING:
    from calibration.irt import Calibration, ItemPriors

TOLERATED_Z = 2.0
# However alike a bank's items have been, the next may differ.
NARROWEST_SD = 0.15
MOST_RESPONSES = 1_000_000


def yielding(priors: "ItemPriors", unaided: "Calibration") -> "ItemPriors":
    """Each prior widened until the item's own responses lie within two SDs of it.

    Its pull then falls as the disagreement grows, where a normal prior's would rise.
    """
    rows = unaided.parameters.positions(priors.items)

    def widened(mean: Floats, sd: Floats, estimate: Floats, error: Floats) -> Floats:
        needed = ((estimate[rows] - mean) / TOLERATED_Z) ** 2 - error[rows] ** 2
        return np.asarray(np.sqrt(np.fmax(np.maximum(sd, NARROWEST_SD) ** 2, needed)))

    found = unaided.parameters
    return replace(
        priors,
        slope_sd=widened(priors.slope_mean, priors.slope_sd, found.slope, unaided.se_slope),
        intercept_sd=widened(priors.intercept_mean, priors.intercept_sd, found.intercept, unaided.se_intercept),
    )


def responses_for(precision: float, *, a: float, b: float, c: float, prior: tuple[float, float] | None = None) -> int:
    """Responses from a N(0, 1) population that give b this standard error, with abilities taken as known.

    `prior` is the SD of the slope and of the intercept.
    """
    chance = curves.probabilities(np.array([a]), np.array([-a * b]), c)[0].clip(1e-12, 1 - 1e-12)
    weights = curves.NORMAL_SHARES * (1 - chance) / chance * ((chance - c) / (1 - c)) ** 2
    design = np.c_[curves.ABILITIES, np.ones(len(chance))]
    information = design.T @ (weights[:, None] * design)
    known = np.diag(np.maximum(prior, NARROWEST_SD) ** -2.0) if prior else 1e-9 * np.eye(2)
    gradient = np.array([b, 1.0]) / a

    def precise_with(responses: int) -> bool:
        return bool(gradient @ np.linalg.solve(known + responses * information, gradient) <= precision**2)

    return bisect_left(range(MOST_RESPONSES), True, key=precise_with)
