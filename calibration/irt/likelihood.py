"""The marginal likelihood of items and populations by quadrature over ability (Bock & Aitkin 1981).

Parameters are one matrix with a row for each term (see `blocks`). An item's row is its slope, its step
intercepts and, in a 3PL, the logit of its guessing. A population's row is its mean and log SD.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from calibration.irt.arrays import Floats, Integers, Mask
from calibration.irt.blocks import Block, normalise
from calibration.irt.parameters import ItemParameters


@dataclass(frozen=True, eq=False)
class MarginalModel:
    items: tuple[str, ...]
    max_scores: Integers
    has_guessing: Mask
    blocks: list[Block]
    grid: Floats
    free: Mask  # (terms, parameters), like the next two
    prior_mean: Floats
    prior_precision: Floats
    fixed_counts: Floats | None = None  # given, they replace the E-step, so abilities' posteriors stay fixed

    @cached_property
    def steps(self) -> int:
        return int(self.max_scores.max())

    def item_parameters(self, values: Floats) -> ItemParameters:
        rows = values[: len(self.items)]
        present = np.arange(self.steps) < self.max_scores[:, None]
        intercepts = np.where(present, rows[:, 1 : 1 + self.steps], np.nan)
        guessing = np.where(self.has_guessing, np.minimum(expit(rows[:, -1]), 1 - 1e-9), 0.0)
        return ItemParameters(self.items, rows[:, 0], intercepts, guessing)

    def at(self, values: Floats) -> ParameterPoint:
        return ParameterPoint(self, values)


class ParameterPoint:
    """The model at one set of parameter values. Each quantity is computed when first asked for."""

    def __init__(self, model: MarginalModel, values: Floats) -> None:
        self.model, self.values = model, values
        self.curves = model.item_parameters(values).curves(model.grid)
        self._items = len(model.items)
        mean, log_sd = values[self._items :, :2].T
        self._sd = np.exp(log_sd)[:, None]
        self._standardised = (model.grid - mean[:, None]) / self._sd
        log_density = -0.5 * self._standardised**2
        self._density, log_total = normalise(log_density.copy())

        self.log_probabilities = np.zeros((model.steps + 1, len(values), len(model.grid)))
        self.log_probabilities[:, : self._items] = self.curves.log_probability
        self.log_probabilities[0, self._items :] = log_density - log_total[:, None]

    def posteriors(self) -> Iterator[tuple[Block, Floats, Floats]]:
        """Each block, its examinees' posteriors over the grid, and their log-likelihoods."""
        for block in self.model.blocks:
            yield block, *normalise(block.total(self.log_probabilities))

    @cached_property
    def _e_step(self) -> tuple[float, Floats]:
        if (fixed := self.model.fixed_counts) is not None:
            return float(np.vdot(fixed, self.log_probabilities)), fixed
        counts, log_likelihood = np.zeros_like(self.log_probabilities), 0.0
        for block, posterior, log_likelihoods in self.posteriors():
            block.accumulate(posterior, counts)
            log_likelihood += float(log_likelihoods.sum())
        return log_likelihood, counts

    @property
    def log_likelihood(self) -> float:
        return self._e_step[0]

    @property
    def counts(self) -> Floats:
        """Expected number of examinees at each grid point who gave each score to each term."""
        return self._e_step[1]

    @cached_property
    def log_posterior(self) -> float:
        distance = self.values - self.model.prior_mean
        return self.log_likelihood - 0.5 * float((self.model.prior_precision * distance**2).sum())

    @cached_property
    def derivatives(self) -> Floats:
        """Of `log_probabilities` by each parameter of the term: (parameters, scores, terms, θ)."""
        model, curves = self.model, self.curves
        result = np.zeros((self.values.shape[1], *self.log_probabilities.shape))
        items, populations = result[:, :, : self._items], result[:, 0, self._items :]
        items[0] = curves.unguessed_share * curves.deviation * model.grid
        for step in range(1, model.steps + 1):
            reached = curves.unguessed[step:].sum(axis=0)
            items[step] = curves.unguessed_share * ((curves.scores >= step) - reached)
        if model.has_guessing.any():
            items[-1] = 1 - curves.unguessed_share - curves.guessing
        for row, raw in enumerate([self._standardised / self._sd, self._standardised**2]):
            populations[row] = raw - (raw * self._density).sum(axis=1, keepdims=True)
        result *= model.free.T[:, None, :, None]
        return result

    def gradient_given(self, counts: Floats) -> Floats:
        prior = self.model.prior_precision * (self.values - self.model.prior_mean)
        return np.asarray(np.einsum("psuq,suq->up", self.derivatives, counts) - prior)

    @cached_property
    def gradient(self) -> Floats:
        return self.gradient_given(self.counts)

    @cached_property
    def complete_information(self) -> Floats:
        """Expected information were abilities known: one positive definite matrix for each term."""
        expected = np.zeros_like(self.counts)
        examinees = self.counts.sum(axis=0)
        expected[:, : self._items] = self.curves.probability * examinees[: self._items]
        expected[0, self._items :] = self._density * examinees[self._items :].sum(axis=1, keepdims=True)
        information = np.einsum("psuq,rsuq->upr", self.derivatives * expected, self.derivatives)
        diagonal = np.where(self.model.free, self.model.prior_precision + 1e-7, 1.0)
        return np.asarray(information + diagonal[:, :, None] * np.eye(diagonal.shape[1]))
