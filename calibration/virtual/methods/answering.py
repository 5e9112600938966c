"""The earlier approach: a question-answering model sits the test, untrained on people's responses."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Self

import numpy as np
import torch
from scipy.special import softmax
from transformers import AutoModelForSeq2SeqLM

from calibration.irt.arrays import Floats
from calibration.virtual import curves
from calibration.virtual.bank import NOMINAL_COHORT, Sample
from calibration.virtual.features import pretrained
from calibration.virtual.features.cache import remembered
from calibration.virtual.features.tokens import fit_window, tokens
from calibration.virtual.items import Question
from calibration.virtual.methods.base import Arrays, Forecast
from calibration.virtual.settings import Settings


@dataclass(frozen=True, eq=False)
class Answering:
    """One model at many abilities: its confidence in each option is multiplied by exp(θ).

    The bank serves only to put the results on its scale, by matching their mean and SD.
    """

    sample: Sample
    solver: str
    link: Floats  # rows: stretch and shift; columns: difficulty and slope
    margins = None

    @classmethod
    def train(cls, sample: Sample, settings: Settings) -> Self:
        own, bank = _parameters(sample.questions, settings.solver), np.c_[sample.difficulty, sample.slope]
        stretch = bank.std(axis=0) / np.maximum(own.std(axis=0), 1e-6)
        return cls(sample, settings.solver, np.array([stretch, bank.mean(axis=0) - stretch * own.mean(axis=0)]))

    @classmethod
    def restore(cls, arrays: Arrays, sample: Sample, settings: Settings) -> Self:
        return cls(sample, settings.solver, arrays["link"])

    def arrays(self) -> Arrays:
        return {"link": self.link}

    def sit(self, questions: Sequence[Question]) -> Forecast:
        difficulty, slope = (self.link[0] * _parameters(questions, self.solver) + self.link[1]).T
        return Forecast.from_difficulty(difficulty, slope, self.sample)


def _parameters(questions: Sequence[Question], solver: str) -> Floats:
    """Difficulty and slope among the model's own examinees: (items, 2)."""
    chances = []
    for question, scores in zip(questions, remembered(_option_scores, questions, solver), strict=True):
        choice = softmax(np.outer(np.exp(curves.ABILITIES), scores), axis=1)
        chances.append(choice[:, np.isin(question.options, question.keys)].sum(axis=1) ** len(question.keys))
    cohort = np.tile(NOMINAL_COHORT * curves.NORMAL_SHARES, (len(questions), 1))
    slope, intercept = curves.fit_curves(cohort, cohort * np.array(chances))
    return np.column_stack([-curves.log_odds(curves.proportion_correct(slope, intercept)), slope])


@torch.inference_mode()
def _option_scores(questions: Sequence[Question], solver: str) -> list[Floats]:
    """The logit of answering with each option's letter."""
    tokenizer, model = pretrained.frozen(solver, AutoModelForSeq2SeqLM)
    heading, request = tokens(tokenizer, "Options:"), tokens(tokenizer, "Answer with the letter.")
    letters = [tokens(tokenizer, letter)[-1] for letter in ascii_uppercase]
    sequences = []
    for question in questions:
        labelled = zip(ascii_uppercase, question.options, strict=False)
        options = [tokens(tokenizer, f"{letter}. {option}") for letter, option in labelled]
        stem, options = fit_window(tokenizer, question, options, reserved=len(heading + request) + 1)
        listed = [token for option in options for token in option]
        sequences.append([*stem, *heading, *listed, *request, tokenizer.eos_token_id])
    logits = np.empty((len(questions), len(letters)))
    for batch, inputs in pretrained.batches(tokenizer, sequences):
        logits[batch] = pretrained.begin_answer(model, inputs).logits[:, 0, letters].float().cpu().numpy()
    return [row[: len(question.options)] for row, question in zip(logits, questions, strict=True)]
