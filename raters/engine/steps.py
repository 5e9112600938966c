"""Coordinates for a scale's steps, which sum to 0. The priors are the same in any orthonormal ones."""

import numpy as np

from raters.engine.inputs import Floats, Ratings


def used_steps(ratings: Ratings, categories: int) -> range:
    """The steps between the lowest and the highest score given on scales of that length, or all if that is none."""
    given = ratings.category[np.array([len(scale) == categories for scale in ratings.scales])[ratings.item]]
    return range(given.min(initial=categories), given.max(initial=0)) or range(categories - 1)


def step_basis(categories: int, most: int, used: range) -> Floats:
    """(most - 1, most - 2), padded with zeros.

    Cosines over the used steps are nearly uncorrelated in the posterior. A step to a score that nobody gave is hardly
    known at all, and gets a coordinate of its own, or it would be correlated with all the others.
    """
    basis, count = np.zeros((most - 1, most - 2)), len(used)
    angles = np.outer(np.arange(count) + 0.5, np.arange(1, count)) * np.pi / count
    basis[used, : count - 1] = np.sqrt(2 / count) * np.cos(angles)
    order = [*used, *(step for step in range(categories - 1) if step not in used)]
    for earlier in range(count, categories - 1):
        basis[order[: earlier + 1], earlier - 1] = np.append(-np.ones(earlier), earlier) / np.sqrt(earlier**2 + earlier)
    return basis
