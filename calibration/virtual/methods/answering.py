"""The `qa` method: a question-answering model takes the test, untrained on people's responses."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Self

import numpy as np
import torch
from scipy.special import softmax
from transformers import AutoModelForSeq2SeqLM

from calibration.irt.arrays import Floats
from calibration.irt.dichotomous import log_odds, proportion_correct
from calibration.virtual.ability_grid import ABILITIES, NORMAL_WEIGHTS, fit_curves
from calibration.virtual.bank import NOMINAL_COHORT, TrainingSet
from calibration.virtual.features import pretrained
from calibration.virtual.features.cache import cached
from calibration.virtual.features.tokens import tokens, truncate_to_window
from calibration.virtual.items import ItemText
from calibration.virtual.methods.base import Arrays, PredictedParameters
from calibration.virtual.settings import PredictorSettings


@dataclass(frozen=True, eq=False)
class QuestionAnswering:
    """One model at many abilities: it chooses by a softmax over the options' logits, at temperature exp(−θ).

    The bank serves only to put the results on its scale, by mean-sigma linking.
    """

    training: TrainingSet
    solver: str
    link: Floats  # rows: stretch and shift; columns: difficulty and slope
    margins = None

    @classmethod
    def train(cls, training: TrainingSet, settings: PredictorSettings) -> Self:
        own, bank = _parameters(training.items, settings.solver), np.c_[training.difficulty, training.slope]
        stretch = bank.std(axis=0) / np.maximum(own.std(axis=0), 1e-6)
        return cls(training, settings.solver, np.array([stretch, bank.mean(axis=0) - stretch * own.mean(axis=0)]))

    @classmethod
    def restore(cls, arrays: Arrays, training: TrainingSet, settings: PredictorSettings) -> Self:
        return cls(training, settings.solver, arrays["link"])

    def arrays(self) -> Arrays:
        return {"link": self.link}

    def predict(self, items: Sequence[ItemText]) -> PredictedParameters:
        difficulty, slope = (self.link[0] * _parameters(items, self.solver) + self.link[1]).T
        return PredictedParameters.from_difficulty(difficulty, slope, self.training)


def _parameters(items: Sequence[ItemText], solver: str) -> Floats:
    """Difficulty and slope among the model's own examinees: (items, 2)."""
    probabilities = []
    for item, scores in zip(items, cached(_option_scores, items, solver), strict=True):
        choice = softmax(np.outer(np.exp(ABILITIES), scores), axis=1)
        probabilities.append(choice[:, np.isin(item.options, item.keys)].sum(axis=1) ** len(item.keys))
    cohort = np.tile(NOMINAL_COHORT * NORMAL_WEIGHTS, (len(items), 1))
    slope, intercept = fit_curves(cohort, cohort * np.array(probabilities))
    return np.column_stack([-log_odds(proportion_correct(slope, intercept)), slope])


@torch.inference_mode()
def _option_scores(items: Sequence[ItemText], solver: str) -> list[Floats]:
    """The logit of answering with each option's letter."""
    tokenizer, model = pretrained.frozen(solver, AutoModelForSeq2SeqLM)
    heading, request = tokens(tokenizer, "Options:"), tokens(tokenizer, "Answer with the letter.")
    letters = [tokens(tokenizer, letter)[-1] for letter in ascii_uppercase]
    sequences = []
    for item in items:
        labelled = zip(ascii_uppercase, item.options, strict=False)
        options = [tokens(tokenizer, f"{letter}. {option}") for letter, option in labelled]
        stem, options = truncate_to_window(tokenizer, item, options, reserved=len(heading + request) + 1)
        listed = [token for option in options for token in option]
        sequences.append([*stem, *heading, *listed, *request, tokenizer.eos_token_id])
    logits = np.empty((len(items), len(letters)))
    for batch, inputs in pretrained.batches(tokenizer, sequences):
        logits[batch] = pretrained.first_answer_step(model, inputs).logits[:, 0, letters].float().cpu().numpy()
    return [row[: len(item.options)] for row, item in zip(logits, items, strict=True)]
