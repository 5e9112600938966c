"""The quick tier's treatment of the priors' SDs, whose joint mode with the parameters would be 0.

It follows expectation propagation (Minka 2001). Each node's distance from its parent has a normal *cavity*
distribution: what everything but its own prior says about it. The hyperparameters are integrated over on a grid against
the cavities. Each node then gets the one normal prior that shrinks it as much as that scale mixture does.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from scipy import sparse

from raters.engine.graph import Family
from raters.engine.inputs import Floats, Indices
from raters.engine.kernel.density import cavities
from raters.engine.posterior import Posterior

OFFSETS = np.arange(-24, 26) * 0.2  # of a log SD from its median
MOST_WIDENING = 9.0


class Hyperparameters:
    def __init__(self, posterior: Posterior) -> None:
        self._posterior = posterior
        self._families = [(family, span, _hierarchy(family)) for family, span in posterior.families if family.levels]
        self._rate, self._last = np.full(posterior.size, 0.6), np.zeros(posterior.size)
        self.standardised = np.empty(0)  # the hyperparameters' posterior means, in the sampler's order
        self.walk_log_sd_error = np.zeros(posterior.size)  # the posterior SD of the log SD that a walk's moves share
        self._widening = np.ones(posterior.size)

    def update(self) -> float:
        """Moves every prior's SD towards its fixed point. Returns the largest mean move of a family."""
        log_sd = self._posterior.network.log_sd
        precision, precision_mean = np.empty((2, len(log_sd)))
        with self.matching_variances(self._posterior.values(np.zeros(len(log_sd)))) as own_term:
            cavities(self._posterior.address, precision, precision_mean)
        precision_mean -= own_term
        wanted = np.zeros(len(log_sd))
        means: list[Floats] = [np.empty(0)]
        for family, span, hierarchy in self._families:
            variance = np.outer(np.exp(2 * family.log_sd), np.exp(2 * OFFSETS))
            shrink = 1 / (1 + precision[span, None] * variance)
            evidence = (np.log(shrink) + precision_mean[span, None] ** 2 * variance * shrink) / 2
            probabilities, above, standardised = _pool(evidence, hierarchy)
            if family.name == "walk":
                shared = above if family.sd.own else probabilities
                self.walk_log_sd_error[span] = np.sqrt(np.maximum(shared @ OFFSETS**2 - (shared @ OFFSETS) ** 2, 0))
            # Given the SD, a distance has posterior variance v = variance · shrink and mean precision_mean · v.
            v = variance * shrink
            mean, square, kept = ((probabilities * x).sum(axis=1) for x in (v, v**2, shrink))
            wanted[span] = np.log(mean / kept) / 2 - log_sd[span]
            extra = precision_mean[span] ** 2 * (square - mean**2)
            narrowing = (1 - precision[span] * extra / kept) / (1 + extra / mean)
            self._widening[span] = np.sqrt(self._widening[span] / np.clip(narrowing, 1 / MOST_WIDENING, 1))
            means += standardised
        # Neighbours in a walk see the same evidence and all answer it at once, so a node that overshoots is damped.
        self._rate = np.where(wanted * self._last < 0, self._rate / 2, np.minimum(self._rate * 1.2, 0.8))
        self._last, self.standardised = wanted, np.concatenate(means)
        move = np.clip(self._rate * wanted, -0.6, 0.6)
        log_sd += move
        return max((abs(float(move[span].mean())) for _, span, _ in self._families), default=0.0)

    @contextmanager
    def matching_variances(self, values: Floats) -> Iterator[Floats]:
        """Widens each prior to give the mixture's posterior variance. Yields the linear term that keeps the mode."""
        network = self._posterior.network
        saved = [(array, array.copy()) for array in (network.log_sd, network.precision_mean, network.linear_term)]
        distance = values - self._posterior.prior_means(values)
        precision_mean = distance * (1 / self._widening - 1) * np.exp(-2 * network.log_sd)
        for array in network.precision_mean, network.linear_term:
            array += precision_mean - np.bincount(network.parent, precision_mean, len(precision_mean) + 1)[:-1]
        network.log_sd[:] += np.log(self._widening) / 2
        yield precision_mean
        for array, before in saved:
            array[:] = before


Level = tuple[Indices, sparse.csr_array, Floats, float]


def _hierarchy(family: Family) -> list[Level]:
    """For each level: the group of each member of the level below, a matrix that sums them, its prior, its SD."""
    levels, members = [], np.arange(len(family.nodes))
    for group, sd in family.levels:
        group_of_member = group[members]
        summing = sparse.csr_array((np.ones(len(members)), (group_of_member, np.arange(len(members)))))
        prior = np.exp(-(((OFFSETS[:, None] - OFFSETS) / sd) ** 2) / 2) + 1e-60
        levels.append((group_of_member, summing, prior / prior.sum(axis=1, keepdims=True), sd))
        members = np.unique(group, return_index=True)[1]
    return levels


def _pool(log_likelihood: Floats, hierarchy: list[Level]) -> tuple[Floats, Floats, list[Floats]]:
    """Each row's posterior over OFFSETS, that of the level above it, and each level's standardised means."""
    if not hierarchy:
        fixed = np.broadcast_to(OFFSETS == 0, log_likelihood.shape).astype(float)
        return fixed, fixed, []
    group, summing, prior, sd = hierarchy[0]
    summed = summing @ log_likelihood
    likelihood = np.exp(np.maximum(summed - summed.max(axis=1, keepdims=True), -200))
    marginal = likelihood @ prior.T
    above, _, means = _pool(np.log(marginal), hierarchy[1:])
    probabilities = likelihood * ((above / marginal) @ prior)
    return probabilities[group], above[group], [(probabilities - above) @ OFFSETS / sd, *means]
