"""Adjusts the evidence for a rater's drift for what the unknown means of their batches could explain.

This is generalised least squares, a rater at a time. The means of the batches and groups that the rater read are first
estimated from their prior and the *other* raters. Their remaining variance then lowers each reading's weight, so the
scripts that a rater reads alone from one school count together for little more than one.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from raters.engine.grouping import sums
from raters.engine.information import ability_information
from raters.engine.inputs import Floats, Indices
from raters.engine.plan import JudgingPlan
from raters.engine.posterior import Posterior

MOST_EFFECTS = 128  # for one rater; the rest are those of which they read a script or two


@dataclass(frozen=True, kw_only=True)
class BatchAdjustment:
    plan: JudgingPlan
    shares: sparse.csr_array  # (examinees, effects)
    precision: sparse.csr_array  # of the effects, from their prior and every reading
    prior_gradient: Floats  # by effect: the log prior's gradient at the fitted value
    reliance: Floats  # by reading: how far its prediction follows the examinee's prior mean
    added: Floats  # by reading: what it adds to the others' information on that mean

    @classmethod
    def of(cls, posterior: Posterior, nodes: Floats, sds: Mapping[str, float]) -> Self | None:
        # A caseload's mean is the same all season, so it cannot pass for a change.
        effects = [each for each in posterior.parameters.cohorts.effects if each.family != "caseload"]
        if not effects:
            return None
        plan, arguments = posterior.plan, posterior.arguments(nodes)
        shares = sparse.hstack([each.shares for each in effects], format="csr")
        prior = np.concatenate([np.full(len(each.nodes), sds[each.family] ** -2) for each in effects])

        examinee, own = plan.ratings.examinee[plan.reading_first], ability_information(posterior, arguments)
        total = sums(examinee, own)
        others, on_mean = total[examinee] - own, total / (1 + arguments.spread**2 * total)
        reliance = 1 / (1 + arguments.spread**2 * others)
        return cls(
            plan=plan,
            shares=shares,
            precision=(shares.T @ (shares * on_mean[:, None]) + sparse.diags_array(prior)).tocsr(),
            prior_gradient=-prior * nodes[np.concatenate([each.nodes for each in effects])],
            reliance=reliance,
            added=on_mean[examinee] - others * reliance,
        )

    def apply(self, gradient: Floats, information: Floats, fitted_gradient: Floats) -> tuple[Floats, Floats]:
        """The adjusted gradient and information. All are by reading.

        `gradient` is the log-likelihood's in severity for a steady rater, and `fitted_gradient` for the rater as
        fitted.
        """
        ratings, first = self.plan.ratings, self.plan.reading_first
        examinee, rater = ratings.examinee[first], ratings.rater[first]
        effect_gradient = self.prior_gradient - self.shares.T @ sums(examinee, fitted_gradient)
        gradient, weight = gradient.copy(), np.ones(len(gradient))
        for own in np.split(np.argsort(rater, kind="stable"), np.bincount(rater).cumsum()[:-1]):
            effects, shares = self._read_by(examinee[own], self.added[own])
            loading = shares * self.reliance[own, None]
            without = self.precision[effects][:, effects].toarray() - shares.T @ (shares * self.added[own, None])
            weighted = loading * information[own, None]
            shift = np.linalg.solve(without, effect_gradient[effects] + fitted_gradient[own] @ loading)
            gradient[own] += weighted @ shift
            weight[own] -= loading @ np.linalg.solve(without + loading.T @ weighted, weighted.sum(axis=0))
        weight = weight.clip(0, 1)
        return weight * gradient, weight * information

    def _read_by(self, examinee: Indices, added: Floats) -> tuple[Indices, Floats]:
        """The effects that these readings say most about, and each reading's share in them."""
        shares = self.shares[examinee]
        informed = added @ shares
        effects = np.argsort(-informed)[: min(MOST_EFFECTS, np.count_nonzero(informed))]
        return effects, shares[:, effects].toarray()
