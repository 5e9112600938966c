"""A small language for priors: normal nodes around parent nodes, and weighted sums of nodes."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from raters.engine.inputs import Floats, Indices

ZERO = 0  # the constant node 0
NOBODY = -1
KEY_STRIDE = 2**20  # joins two indices into one key


@dataclass(frozen=True, kw_only=True)
class Scale:
    """A prior's SD: log-normal around `median`, with a part shared by the family, one by each rater, and its own."""

    median: float
    family: float = 0.0
    rater: float = 0.0
    own: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Family:
    """Free nodes that have one kind of prior."""

    name: str
    nodes: Indices
    keys: Indices  # tell the same node in another fit
    parent: Indices
    mean: float
    log_sd: Floats
    scale: Scale
    rater: Indices
    probed: bool  # no formula gives its precision well, so the likelihood is probed for it

    @property
    def levels(self) -> list[tuple[Indices, float]]:
        """Each node's group and that group's SD, for every part of the scale that varies, finest first."""
        levels = [
            (np.arange(len(self.nodes)), self.scale.own),
            (np.unique(self.rater, return_inverse=True)[1], self.scale.rater),
            (np.zeros_like(self.nodes), self.scale.family),
        ]
        return [(group, sd) for group, sd in levels if sd]


@dataclass
class Graph:
    size: int = 1
    families: list[Family] = field(default_factory=list)
    constants: list[tuple[Indices, Floats]] = field(default_factory=list)
    sums: list[tuple[Indices, Indices, Floats]] = field(default_factory=list)  # nodes, and a row of terms for each
    held: list[tuple[int, Indices, Floats]] = field(default_factory=list)  # a hidden mean, its terms and weights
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
        scale: Scale,
        *,
        mean: float = 0.0,
        parent: ArrayLike = ZERO,
        variance_factor: ArrayLike = 1.0,
        rater: ArrayLike = NOBODY,
        probed: bool = False,
    ) -> Indices:
        """A free node for each key. A parent is an earlier free node."""
        nodes = self._take(np.shape(keys))
        if nodes.size:
            parents, factors, raters = (
                np.broadcast_to(x, nodes.shape).ravel() for x in (parent, variance_factor, rater)
            )
            family = Family(
                name=name,
                nodes=nodes.ravel(),
                keys=np.ravel(keys),
                parent=parents,
                mean=mean,
                log_sd=np.log(scale.median) + np.log(factors) / 2,
                scale=scale,
                rater=raters,
                probed=probed,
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

    def mean(self, nodes: Indices, weights: ArrayLike = 1.0, *, hidden: bool) -> Indices:
        """A mean is `hidden` when the likelihood will see only differences from it; a penalty then holds it."""
        shares = np.broadcast_to(weights, nodes.shape) / np.broadcast_to(weights, nodes.shape).sum()
        mean = self.weighted(nodes, shares)
        if hidden:
            self.held.append((int(mean), nodes, shares))
        return mean

    def cap(self, nodes: Indices, ceiling: float, *, sd: float) -> None:
        """Multiplies the prior by a normal tail above the ceiling."""
        self.capped += [(int(node), ceiling, sd) for node in nodes]

    def centred(self, nodes: Indices, weights: ArrayLike = 1.0, *, hidden: bool = True) -> Indices:
        return self.add(nodes, self.mean(nodes, weights, hidden=hidden), weights=[1, -1])
