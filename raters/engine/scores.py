"""Abilities and fair scores."""

import numpy as np

from raters.engine.inputs import Floats, Ratings
from raters.engine.posterior import Posterior
from raters.engine.quick import Laplace
from raters.engine.results import Estimate, category_probabilities

MOST_DRAWS = 400
NUDGE = 0.3  # of a posterior SD


def abilities_from_draws(posterior: Posterior, values: Floats) -> Estimate:
    values = values[:: -(-len(values) // MOST_DRAWS)]
    first, second = np.zeros((2, posterior.design.ratings.examinees))
    for row in values:
        mean, variance = posterior.abilities(posterior.nodes(row))
        first += mean / len(values)
        second += (mean**2 + variance) / len(values)
    return Estimate.normal(first, np.sqrt(np.maximum(second - first**2, 0)))


def abilities_at_mode(posterior: Posterior, laplace: Laplace, random: np.random.Generator) -> Estimate:
    """What is unknown about the raters is added to first order. It matters least where ratings are many."""
    mean, variance = posterior.abilities(posterior.nodes(laplace.mode))
    count = int(np.clip(500_000 // len(posterior.design.ratings), 6, 64))
    for signs in random.choice([-NUDGE, NUDGE], (count, len(laplace.deviations))):
        moved = posterior.abilities(posterior.nodes(laplace.mode + signs @ laplace.deviations))[0]
        variance += ((moved - mean) / NUDGE) ** 2 / count
    return Estimate.normal(mean, np.sqrt(variance))


def fair_scores(ratings: Ratings, ability: Estimate, *, location: Floats, steps: Floats) -> Estimate:
    """The mean over items of one rater's expected score. `location` and `steps` are that rater's, by item."""
    grid = np.linspace(ability.lower.min() - 0.1, ability.upper.max() + 0.1, 1024)
    curve = (category_probabilities(grid[:, None] - location, 1.0, steps) * ratings.points).sum(axis=2).mean(axis=1)
    mean, low, high, lower, upper = (
        np.interp(values, grid, curve)
        for values in (ability.mean, ability.mean - ability.sd, ability.mean + ability.sd, ability.lower, ability.upper)
    )
    return Estimate(mean, (high - low) / 2, lower, upper)
