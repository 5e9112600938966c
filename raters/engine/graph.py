"""A directed graphical model of the priors, in the form that the kernel reads.

A *node* is one scalar, known by its number. It is a constant, a weighted sum of earlier nodes, or *free*: a parameter
with a normal prior around its parent node.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from raters.engine.inputs import Floats, Indices

ZERO = 0  # the constant node 0
NOBODY = -1
KEY_STRIDE = 2**20  # joins two indices into one key


@dataclass(frozen=True, kw_only=True)
class PriorSD:
    """A prior's SD, which may have a log-normal hyperprior.

        log SD = log median + family · z + rater · z_r + own · z_i

    The z are the *hyperparameters*, all N(0, 1): one for the whole family of nodes, one for each rater, one for each
    node.
    """

    median: float
    family: float = 0.0
    rater: float = 0.0
    own: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Family:
    """Free nodes that have one kind of prior."""

    name: str
    nodes: Indices
    keys: Indices  # identify the same node in another fit, for a warm start
    parent: Indices
    mean: float
    log_sd: Floats
    sd: PriorSD
    rater: Indices
    by_differences: bool  # no formula gives its sites' precisions well, so they come from finite differences

    @property
    def levels(self) -> list[tuple[Indices, float]]:
        """For each level of the SD's hyperprior, finest first: each node's hyperparameter, and its weight."""
        levels = [
            (np.arange(len(self.nodes)), self.sd.own),
            (np.unique(self.rater, return_inverse=True)[1], self.sd.rater),
            (np.zeros_like(self.nodes), self.sd.family),
        ]
        return [(group, sd) for group, sd in levels if sd]


@dataclass
class Graph:
    size: int = 1
    families: list[Family] = field(default_factory=list)
    constants: list[tuple[Indices, Floats]] = field(default_factory=list)
    sums: list[tuple[Indices, Indices, Floats]] = field(default_factory=list)  # nodes, and a row of terms for each
    constrained: list[tuple[int, Indices, Floats]] = field(default_factory=list)  # a mean, its terms and weights
    capped: list[tuple[int, float, float]] = field(default_factory=list)  # a node, its ceiling and the SD beyond it

    def upcoming(self, count: int) -> Indices:
        return np.arange(self.size, self.size + count)

    def _take(self, shape: tuple[int, ...]) -> Indices:
        nodes = self.upcoming(int(np.prod(shape)))
        self.size += len(nodes)
        return nodes.reshape(shape)

    def constant(self, values: ArrayLike) -> Indices:
        nodes = self._take(np.shape(values))
        self.constants.append((nodes.ravel(), np.ravel(values).astype(float)))
        return nodes

    def normal(
        self,
        name: str,
        keys: ArrayLike,
        sd: PriorSD,
        *,
        mean: float = 0.0,
        parent: ArrayLike = ZERO,
        variance_factor: ArrayLike = 1.0,
        rater: ArrayLike = NOBODY,
        by_differences: bool = False,
    ) -> Indices:
        """A free node for each key. A parent is an earlier free node."""
        nodes = self._take(np.shape(keys))
        if nodes.size:
            parents, factors, raters = (np.full(nodes.shape, x).ravel() for x in (parent, variance_factor, rater))
            family = Family(
                name=name,
                nodes=nodes.ravel(),
                keys=np.ravel(keys),
                parent=parents,
                mean=mean,
                log_sd=np.log(sd.median) + np.log(factors) / 2,
                sd=sd,
                rater=raters,
                by_differences=by_differences,
            )
            self.families.append(family)
        return nodes

    def weighted(self, terms: Indices, weights: ArrayLike) -> Indices:
        """New nodes: the weighted sums along the last axis."""
        terms, factors = np.broadcast_arrays(terms, weights)
        nodes = self._take(terms.shape[:-1])
        rows = (nodes.size, terms.shape[-1])
        self.sums.append((nodes.ravel(), terms.reshape(rows), np.where(terms == ZERO, 0.0, factors).reshape(rows)))
        return nodes

    def add(self, *terms: ArrayLike, weights: ArrayLike = 1.0) -> Indices:
        return self.weighted(np.stack(np.broadcast_arrays(*terms), axis=-1), weights)

    def mean(self, nodes: Indices, weights: ArrayLike = 1.0, *, constrain: bool) -> Indices:
        """A weighted mean. If it is only ever subtracted, the likelihood does not identify it: `constrain` it.

        That adds a soft sum-to-zero constraint, a normal density around 0 that is as narrow as the ratings would make
        the mean if they did identify it. It keeps the posterior well conditioned. Where the nodes' prior SD is
        estimated, it counts for about one more node observed at 0.
        """
        shares = np.broadcast_to(weights, nodes.shape) / np.broadcast_to(weights, nodes.shape).sum()
        mean = self.weighted(nodes, shares)
        if constrain:
            self.constrained.append((int(mean), nodes, shares))
        return mean

    def cap(self, nodes: Indices, ceiling: float, *, sd: float) -> None:
        """Multiplies the prior by a normal tail above the ceiling."""
        self.capped += [(int(node), ceiling, sd) for node in nodes]

    def centred(self, nodes: Indices, weights: ArrayLike = 1.0, *, constrain: bool = True) -> Indices:
        return self.add(nodes, self.mean(nodes, weights, constrain=constrain), weights=[1, -1])
