"""Expected a posteriori (EAP) abilities (Bock and Mislevy 1982), with the raters' uncertainty in their SDs."""

import numpy as np

from raters.engine.inputs import Floats
from raters.engine.posterior import Posterior
from raters.engine.quick import Laplace
from raters.engine.results import Estimate

MOST_DRAWS = 400
DIFFERENCE_STEP = 0.3  # of a posterior SD


def from_draws(posterior: Posterior, values: Floats) -> Estimate:
    values = values[:: -(-len(values) // MOST_DRAWS)]
    first, second = np.zeros((2, posterior.plan.ratings.examinees))
    for row in values:
        mean, variance = posterior.abilities(posterior.nodes(row))
        first += mean / len(values)
        second += (mean**2 + variance) / len(values)
    return Estimate.normal(first, np.sqrt(np.maximum(second - first**2, 0)))


def at_mode(posterior: Posterior, laplace: Laplace, random: np.random.Generator) -> Estimate:
    """The raters' uncertainty is added by the delta method, along random directions: fewer where ratings are many."""
    mean, variance = posterior.abilities(posterior.nodes(laplace.mode))
    count = int(np.clip(500_000 // len(posterior.plan.ratings), 6, 64))
    for signs in random.choice([-DIFFERENCE_STEP, DIFFERENCE_STEP], (count, len(laplace.deviations))):
        moved = posterior.abilities(posterior.nodes(laplace.mode + signs @ laplace.deviations))[0]
        variance += ((moved - mean) / DIFFERENCE_STEP) ** 2 / count
    return Estimate.normal(mean, np.sqrt(variance))
