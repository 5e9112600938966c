"""Kurita and Uto's virtual examinee, and the regression straight from text that they compare it with."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.special import expit
from scipy.stats import binom
from torch.nn import functional

from calibration.irt.arrays import Floats
from calibration.virtual import curves
from calibration.virtual.bank import Rows, Sample
from calibration.virtual.features import pretrained
from calibration.virtual.items import Question
from calibration.virtual.methods.base import Arrays, Forecast
from calibration.virtual.methods.network import BATCH, Network
from calibration.virtual.settings import Settings

FINETUNED_PASSES = 12
DIRECT_PASSES = 6
FEWEST_STEPS = 48
FURTHEST_B = 4.0  # a cohort within ±2.5 cannot place an item further out


@dataclass(frozen=True)
class FineTuned:
    """P(correct | item text, θ), learned from people's responses by binary cross-entropy."""

    network: Network
    sample: Sample
    margins = None

    @classmethod
    def train(cls, sample: Sample, settings: Settings) -> Self:
        torch.manual_seed(settings.seed)
        random = np.random.default_rng(settings.seed)
        network = Network(settings.encoder, outputs=1)
        network.start_from(curves.log_odds(np.array([sample.right.sum() / sample.answered.sum()])).tolist())
        # Responses to one item at one θ share an input. Drawing such cells in proportion to their
        # counts, with the share right as the label, gives the same loss as drawing single responses.
        answered = sample.answered.ravel()
        labels = _tensor(sample.right.ravel() / np.maximum(answered, 1))
        count = max(FINETUNED_PASSES * len(sample), FEWEST_STEPS * BATCH)
        draws = np.searchsorted(answered.cumsum(), (np.arange(count) + 0.5) / count * answered.sum())

        def loss(outputs: torch.Tensor, cells: Rows) -> torch.Tensor:
            return functional.binary_cross_entropy_with_logits(outputs[:, 0], labels[cells])

        examples = [sequence for question in sample.questions for sequence in network.with_abilities(question)]
        network.fit(examples, random.permutation(draws), loss, random)
        return cls(network, sample)

    @classmethod
    def restore(cls, arrays: Arrays, sample: Sample, settings: Settings) -> Self:
        return cls(Network(settings.encoder, outputs=1).restore(arrays), sample)

    def arrays(self) -> Arrays:
        return self.network.arrays()

    def sit(self, questions: Sequence[Question]) -> Forecast:
        sequences = [sequence for question in questions for sequence in self.network.with_abilities(question)]
        chances = expit(self.network.outputs(sequences)).reshape(len(questions), -1)
        seeds = [question.digest for question in questions]
        return cohort_forecast(chances, self.sample.cohort, seeds, float(self.sample.guessing.mean()))


def cohort_forecast(chances: Floats, cohort: Floats, seeds: Sequence[int], guessing: float) -> Forecast:
    """Give items to a virtual cohort with the people's abilities, and fit 2PLs with θ held fixed.

    b comes from answers that are right where P > ½, and a from answers drawn with chance P. Where the former are all
    right or all wrong they say only that b lies beyond the cohort, so the drawn answers say how far.
    """
    people = np.tile(cohort, (len(chances), 1))
    slope, intercept = curves.fit_curves(people, people * (chances > 0.5))
    drawn_slope, drawn_intercept = curves.fit_curves(people, _drawn(chances, cohort, seeds))
    share = (chances > 0.5) @ cohort / cohort.sum()
    beyond = np.abs(drawn_intercept / drawn_slope).clip(curves.ABILITIES[-1], FURTHEST_B) * -np.sign(intercept)
    b = np.where((share > 0) & (share < 1), (-intercept / slope).clip(-FURTHEST_B, FURTHEST_B), beyond)
    curve = guessing + (1 - guessing) * chances
    floor = np.full(len(chances), guessing)
    return Forecast(drawn_slope, b, floor, curve @ cohort / cohort.sum(), curve)


def _drawn(chances: Floats, cohort: Floats, seeds: Sequence[int]) -> Floats:
    """How many answer rightly at each θ, as quantiles that the seed fixes.

    NumPy's own sampler gives unrelated counts for chances that differ only by rounding, as two devices' do.
    """
    quantiles = np.array([1 - np.random.default_rng(seed).random(len(cohort)) for seed in seeds])
    return np.asarray(binom.ppf(quantiles, cohort.astype(int), chances), float)


@dataclass(frozen=True)
class Direct:
    """Difficulty and discrimination by regression on the text, with no θ."""

    network: Network
    sample: Sample
    margins = None

    @classmethod
    def train(cls, sample: Sample, settings: Settings) -> Self:
        torch.manual_seed(settings.seed)
        random = np.random.default_rng(settings.seed)
        network = Network(settings.encoder, outputs=2)
        network.start_from([0.0, 0.0])
        targets = _targets(sample)
        labels = _tensor((targets - targets.mean(axis=0)) / np.maximum(targets.std(axis=0), 1e-9))
        passes = max(DIRECT_PASSES, FEWEST_STEPS * BATCH // len(sample))
        draws = np.concatenate([random.permutation(len(sample)) for _ in range(passes)])
        examples = [network.sequence(question) for question in sample.questions]
        network.fit(examples, draws, lambda outputs, rows: functional.mse_loss(outputs, labels[rows]), random)
        return cls(network, sample)

    @classmethod
    def restore(cls, arrays: Arrays, sample: Sample, settings: Settings) -> Self:
        return cls(Network(settings.encoder, outputs=2).restore(arrays), sample)

    def arrays(self) -> Arrays:
        return self.network.arrays()

    def sit(self, questions: Sequence[Question]) -> Forecast:
        targets = _targets(self.sample)
        outputs = self.network.outputs([self.network.sequence(question) for question in questions])
        difficulty, slope = (targets.mean(axis=0) + targets.std(axis=0) * outputs).T
        return Forecast.from_difficulty(difficulty, slope, self.sample)


def _targets(sample: Sample) -> Floats:
    return np.column_stack([sample.difficulty, sample.slope])


def _tensor(values: Floats) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.float32, device=pretrained.DEVICE)
