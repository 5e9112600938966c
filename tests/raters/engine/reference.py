"""The likelihood at the engine's nodes, written the slow and obvious way in NumPy, to test the kernels against."""

import numpy as np
from scipy import special, stats


def log_probabilities(ability, *, slope, location, steps):
    """(abilities..., categories)"""
    rises = slope * (np.asarray(ability)[..., None] - location - steps)
    return special.log_softmax(np.concatenate([0 * rises[..., :1], rises.cumsum(axis=-1)], axis=-1), axis=-1)


class Reference:
    """Reads the parameters from a graph's nodes, and takes nothing else from the engine but the readings."""

    def __init__(self, posterior, nodes, grid):
        self.plan, self.parameters, self.nodes = posterior.plan, posterior.parameters, nodes
        self.ratings = self.plan.ratings
        self.spread, self.halo = np.exp(nodes[[self.parameters.log_spread, self.parameters.log_halo]])
        self.grid, self.abilities = grid, grid * self.spread

    def rating(self, number, ability):
        parameters, nodes, ratings = self.parameters, self.nodes, self.ratings
        rater, item = ratings.rater[number], ratings.item[number]
        coordinates = (
            nodes[parameters.rater_steps[rater, parameters.item_scale[item]]] + nodes[parameters.item_steps[item]]
        )
        return log_probabilities(
            ability,
            slope=np.exp(nodes[parameters.log_consistency[rater]]),
            location=nodes[parameters.severity[self.plan.rater_slot[number]]] + nodes[parameters.difficulty[item]],
            steps=(parameters.step_basis[item] @ coordinates)[: len(ratings.scales[item]) - 1],
        )

    def reading(self, reading, ability):
        halos, weights = special.roots_hermitenorm(60 if self.plan.has_halo else 1)
        shifted = np.asarray(ability)[..., None] + self.halo * halos
        marks = np.flatnonzero(self.plan.reading == reading)
        logs = sum(self.rating(mark, shifted)[..., self.ratings.category[mark]] for mark in marks)
        return special.logsumexp(logs, b=weights / weights.sum(), axis=-1)

    def readings(self, examinee):
        return np.unique(self.plan.reading[self.ratings.examinee == examinee])

    def joint(self, examinee, *, without=None):
        """The log of prior times likelihood, over the grid."""
        mean = self.nodes[self.parameters.cohorts.mean[self.parameters.cohorts.of_examinee[examinee]]]
        prior = stats.norm.logpdf(self.grid - mean / self.spread) + np.log(self.grid[1] - self.grid[0])
        return prior + sum(self.reading(each, self.abilities) for each in self.readings(examinee) if each != without)

    def examinee(self, examinee):
        if self.plan.explicit[examinee]:
            return sum(
                self.reading(each, self.nodes[self.parameters.ability[examinee]]) for each in self.readings(examinee)
            )
        return special.logsumexp(self.joint(examinee))

    def log_likelihood(self):
        return sum(self.examinee(examinee) for examinee in range(self.ratings.examinees))
