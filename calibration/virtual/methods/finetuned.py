"""Kurita and Uto's virtual examinee, and the regression straight from text that they compare it with."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import torch
from scipy.special import expit
from scipy.stats import binom
from torch.nn import functional

from calibration.irt.arrays import Floats
from calibration.irt.dichotomous import log_odds
from calibration.virtual.ability_grid import ABILITIES, fit_curves
from calibration.virtual.bank import Rows, TrainingSet
from calibration.virtual.features import pretrained
from calibration.virtual.items import ItemText
from calibration.virtual.methods.base import Arrays, PredictedParameters
from calibration.virtual.methods.network import BATCH, Network
from calibration.virtual.settings import PredictorSettings

FINETUNED_EPOCHS = 12
DIRECT_EPOCHS = 6
FEWEST_STEPS = 48
B_LIMIT = 4.0  # a cohort within ±2.5 cannot place an item further out


@dataclass(frozen=True)
class _NetworkMethod:
    network: Network
    training: TrainingSet
    margins = None
    outputs: ClassVar[int]

    @classmethod
    def restore(cls, arrays: Arrays, training: TrainingSet, settings: PredictorSettings) -> Self:
        return cls(Network(settings.encoder, cls.outputs).restore(arrays), training)

    def arrays(self) -> Arrays:
        return self.network.arrays()

    @classmethod
    def _untrained(cls, settings: PredictorSettings) -> tuple[Network, np.random.Generator]:
        torch.manual_seed(settings.seed)
        return Network(settings.encoder, cls.outputs), np.random.default_rng(settings.seed)


class FineTuned(_NetworkMethod):
    """P(correct | item text, θ), learned from people's responses by binary cross-entropy."""

    outputs = 1

    @classmethod
    def train(cls, training: TrainingSet, settings: PredictorSettings) -> Self:
        network, random = cls._untrained(settings)
        network.initialise(log_odds(np.array([training.right.sum() / training.answered.sum()])).tolist())
        # Responses to one item at one θ share an input. Drawing such cells in proportion to their
        # counts, with the share right as the label, gives the same loss as drawing single responses.
        answered = training.answered.ravel()
        labels = _tensor(training.right.ravel() / np.maximum(answered, 1))
        count = max(FINETUNED_EPOCHS * len(training), FEWEST_STEPS * BATCH)
        draws = np.searchsorted(answered.cumsum(), (np.arange(count) + 0.5) / count * answered.sum())

        def loss(outputs: torch.Tensor, cells: Rows) -> torch.Tensor:
            return functional.binary_cross_entropy_with_logits(outputs[:, 0], labels[cells])

        examples = [sequence for item in training.items for sequence in network.with_abilities(item)]
        network.fit(examples, random.permutation(draws), loss, random)
        return cls(network, training)

    def predict(self, items: Sequence[ItemText]) -> PredictedParameters:
        sequences = [sequence for item in items for sequence in self.network.with_abilities(item)]
        probabilities = expit(self.network.outputs(sequences)).reshape(len(items), -1)
        seeds = [item.digest for item in items]
        return fit_virtual_cohort(probabilities, self.training.cohort, seeds, float(self.training.guessing.mean()))


def fit_virtual_cohort(
    probabilities: Floats, cohort: Floats, seeds: Sequence[int], guessing: float
) -> PredictedParameters:
    """Give items to a virtual cohort with the people's abilities, and fit 2PLs with θ held fixed.

    b comes from answers that are right where P > ½, and a from answers drawn from P. Where the former are all
    right or all wrong they say only that b lies beyond the cohort, so the drawn answers say how far.
    """
    people = np.tile(cohort, (len(probabilities), 1))
    slope, intercept = fit_curves(people, people * (probabilities > 0.5))
    drawn_slope, drawn_intercept = fit_curves(people, _drawn(probabilities, cohort, seeds))
    share = (probabilities > 0.5) @ cohort / cohort.sum()
    beyond = np.abs(drawn_intercept / drawn_slope).clip(ABILITIES[-1], B_LIMIT) * -np.sign(intercept)
    b = np.where((share > 0) & (share < 1), (-intercept / slope).clip(-B_LIMIT, B_LIMIT), beyond)
    curve = guessing + (1 - guessing) * probabilities
    floor = np.full(len(probabilities), guessing)
    return PredictedParameters(drawn_slope, b, floor, curve @ cohort / cohort.sum(), curve)


def _drawn(probabilities: Floats, cohort: Floats, seeds: Sequence[int]) -> Floats:
    """Binomial counts of right answers at each θ, drawn by the inverse CDF.

    NumPy's own sampler gives unrelated counts for probabilities that differ only by rounding, as two devices' do.
    """
    quantiles = np.array([1 - np.random.default_rng(seed).random(len(cohort)) for seed in seeds])
    return np.asarray(binom.ppf(quantiles, cohort.astype(int), probabilities), float)


class Direct(_NetworkMethod):
    """Difficulty and discrimination by regression on the text, with no θ."""

    outputs = 2

    @classmethod
    def train(cls, training: TrainingSet, settings: PredictorSettings) -> Self:
        network, random = cls._untrained(settings)
        network.initialise([0.0, 0.0])
        targets = _targets(training)
        labels = _tensor((targets - targets.mean(axis=0)) / np.maximum(targets.std(axis=0), 1e-9))
        epochs = max(DIRECT_EPOCHS, FEWEST_STEPS * BATCH // len(training))
        draws = np.concatenate([random.permutation(len(training)) for _ in range(epochs)])
        examples = [network.sequence(item) for item in training.items]
        network.fit(examples, draws, lambda outputs, rows: functional.mse_loss(outputs, labels[rows]), random)
        return cls(network, training)

    def predict(self, items: Sequence[ItemText]) -> PredictedParameters:
        targets = _targets(self.training)
        outputs = self.network.outputs([self.network.sequence(item) for item in items])
        difficulty, slope = (targets.mean(axis=0) + targets.std(axis=0) * outputs).T
        return PredictedParameters.from_difficulty(difficulty, slope, self.training)


def _targets(training: TrainingSet) -> Floats:
    return np.column_stack([training.difficulty, training.slope])


def _tensor(values: Floats) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.float32, device=pretrained.DEVICE)
