"""Takes out of the evidence for a rater's drift what the unknown means of their batches could explain.

This is generalised least squares, a rater at a time. The means of the batches and groups that the rater read are first
put where their prior and the *other* raters would have them, and what is still unknown about them then lowers each
reading's weight. The scripts that a rater reads alone from one school count together for little more than one.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from raters.engine.design import Design, sums
from raters.engine.information import ability_information
from raters.engine.inputs import Floats, Indices
from raters.engine.posterior import Posterior

MOST_EFFECTS = 128  # for one rater; the rest are those of which they read a script or two


@dataclass(frozen=True, kw_only=True)
class BatchDoubt:
    design: Design
    shares: sparse.csr_array  # (examinees, effects)
    precision: sparse.csr_array  # of the effects, from their prior and every reading
    prior_pull: Floats  # by effect: the log prior's slope at the fitted value
    reliance: Floats  # by reading: how far its prediction follows the examinee's prior mean
    added: Floats  # by reading: what it adds to the others' information on that mean

    @classmethod
    def of(cls, posterior: Posterior, nodes: Floats, sds: Mapping[str, float]) -> Self | None:
        # A caseload's mean is the same all season, so it cannot pass for a change.
        effects = [each for each in posterior.parameters.cohorts.effects if each.family != "caseload"]
        if not effects:
            return None
        design, natural = posterior.design, posterior.natural(nodes)
        shares = sparse.hstack([each.shares for each in effects], format="csr")
        prior = np.concatenate([np.full(len(each.nodes), sds[each.family] ** -2) for each in effects])

        examinee, own = design.ratings.examinee[design.reading_first], ability_information(posterior, natural)
        total = sums(examinee, own)
        others, on_mean = total[examinee] - own, total / (1 + natural.spread**2 * total)
        reliance = 1 / (1 + natural.spread**2 * others)
        return cls(
            design=design,
            shares=shares,
            precision=(shares.T @ (shares * on_mean[:, None]) + sparse.diags_array(prior)).tocsr(),
            prior_pull=-prior * nodes[np.concatenate([each.nodes for each in effects])],
            reliance=reliance,
            added=on_mean[examinee] - others * reliance,
        )

    def discount(self, pull: Floats, information: Floats, fitted_pull: Floats) -> tuple[Floats, Floats]:
        """All by reading. `pull` is the slope in severity for a steady rater, `fitted_pull` for the rater as fitted."""
        ratings, first = self.design.ratings, self.design.reading_first
        examinee, rater = ratings.examinee[first], ratings.rater[first]
        slope = self.prior_pull - self.shares.T @ sums(examinee, fitted_pull)
        pull, weight = pull.copy(), np.ones(len(pull))
        for own in np.split(np.argsort(rater, kind="stable"), np.bincount(rater).cumsum()[:-1]):
            effects, shares = self._read_by(examinee[own], self.added[own])
            loading = shares * self.reliance[own, None]
            without = self.precision[effects][:, effects].toarray() - shares.T @ (shares * self.added[own, None])
            weighted = loading * information[own, None]
            pull[own] += weighted @ np.linalg.solve(without, slope[effects] + fitted_pull[own] @ loading)
            weight[own] -= loading @ np.linalg.solve(without + loading.T @ weighted, weighted.sum(axis=0))
        weight = weight.clip(0, 1)
        return weight * pull, weight * information

    def _read_by(self, examinee: Indices, added: Floats) -> tuple[Indices, Floats]:
        """The effects that these readings say most about, and each reading's share in them."""
        shares = self.shares[examinee]
        said = added @ shares
        effects = np.argsort(-said)[: min(MOST_EFFECTS, np.count_nonzero(said))]
        return effects, shares[:, effects].toarray()
