"""The items to learn from, and what their responses or published parameters say about them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from calibration.irt import ItemParameters, Responses, calibrate
from calibration.irt.arrays import Floats
from calibration.virtual import curves
from calibration.virtual.features.near_copies import copy_groups
from calibration.virtual.items import Question
from calibration.virtual.settings import FEWEST_ITEMS, FEWEST_RESPONSES, BankTooSmall

Rows = NDArray[np.intp]

# A Gaussian process costs the cube of this. A larger bank lends its most answered items.
MOST_ITEMS = 2000
WILDEST_B = 6.0
NOMINAL_COHORT = 1000


@dataclass(frozen=True, eq=False)
class Sample:
    """Measured items. `difficulty` is −logit(`p_correct`), or b where parameters are published."""

    questions: list[Question]
    groups: Rows
    published: bool
    linked_sets: int
    slope: Floats
    intercept: Floats
    guessing: Floats
    slope_variance: Floats
    difficulty_variance: Floats
    cohort: Floats  # people at each of `curves.ABILITIES`
    answered: Floats  # (items, abilities)
    right: Floats

    def __len__(self) -> int:
        return len(self.questions)

    @cached_property
    def p_correct(self) -> Floats:
        return curves.proportion_correct(self.slope, self.intercept, self.guessing)

    @property
    def b(self) -> Floats:
        return -self.intercept / self.slope

    @property
    def difficulty(self) -> Floats:
        return self.b if self.published else -curves.log_odds(self.p_correct)


@dataclass(frozen=True, eq=False)
class Bank:
    """`evidence` has one item for each question, in their order."""

    questions: list[Question]
    evidence: Responses | ItemParameters

    @classmethod
    def from_responses(cls, questions: Sequence[Question], responses: Responses) -> Self:
        """Responses to any other item are dropped, so they cannot reach a prediction through θ."""
        counts = np.where(responses.max_scores == 1, responses.score_counts.sum(axis=1), 0)
        answers = dict(zip(responses.items, counts.tolist(), strict=True))
        usable = [question for question in questions if answers.get(question.id, 0) >= FEWEST_RESPONSES]
        usable = _enough(sorted(usable, key=lambda question: (-answers[question.id], question.digest)))
        return cls(usable, _responses_to(responses, usable))

    @classmethod
    def from_parameters(cls, questions: Sequence[Question], parameters: ItemParameters) -> Self:
        sound = (np.abs(parameters.difficulty) <= WILDEST_B) & (parameters.max_scores == 1)
        known = set(np.array(parameters.items, dtype=object)[sound])
        usable = [question for question in questions if question.id in known]
        usable = _enough(sorted(usable, key=lambda question: question.digest))
        return cls(usable, parameters.take(parameters.positions([question.id for question in usable])))

    def __len__(self) -> int:
        return len(self.questions)

    @cached_property
    def groups(self) -> Rows:
        return copy_groups(self.questions)

    @cached_property
    def whole(self) -> Sample:
        return self.sample(np.arange(len(self)))

    def sample(self, rows: Rows) -> Sample:
        """Those items measured as if the others did not exist: abilities are estimated afresh."""
        questions = [self.questions[row] for row in rows]
        if isinstance(self.evidence, ItemParameters):
            return _published(questions, self.groups[rows], self.evidence.take(rows))
        return _calibrated(questions, self.groups[rows], _responses_to(self.evidence, questions))


def _enough(questions: list[Question]) -> list[Question]:
    if len(questions) < FEWEST_ITEMS:
        raise BankTooSmall(len(questions))
    # The order comes from the texts, so neither the file's order nor the scores can move a fold.
    return sorted(questions[:MOST_ITEMS], key=lambda question: (question.digest, question.id))


def _responses_to(responses: Responses, questions: Sequence[Question]) -> Responses:
    items = tuple(question.id for question in questions)
    item = pd.Index(items).get_indexer(pd.Index(responses.items))[responses.item]
    kept = item >= 0
    return replace(responses.where(kept), items=items, item=item[kept].astype(np.int32), points=None)


def _calibrated(questions: list[Question], groups: Rows, responses: Responses) -> Sample:
    calibration = calibrate(responses, equivalent_groups=True)
    slope, intercept = calibration.parameters.slope, calibration.parameters.intercept
    bins = len(curves.ABILITIES)
    ability = np.searchsorted(curves.EDGES, calibration.abilities.eap)
    cell = responses.item.astype(np.intp) * bins + ability[responses.examinee]
    answered, right = (
        np.bincount(cell, weights, len(questions) * bins).reshape(-1, bins).astype(float)
        for weights in (None, responses.score)
    )
    p_correct = curves.proportion_correct(slope, intercept)
    return Sample(
        questions=questions,
        groups=groups,
        published=False,
        linked_sets=int(calibration.linked_set.max()),
        slope=slope,
        intercept=intercept,
        guessing=np.zeros(len(questions)),
        slope_variance=calibration.se_slope**2,
        difficulty_variance=1 / (answered.sum(axis=1) * p_correct * (1 - p_correct)),
        cohort=np.bincount(ability[np.unique(responses.examinee)], minlength=bins).astype(float),
        answered=answered,
        right=right,
    )


def _published(questions: list[Question], groups: Rows, parameters: ItemParameters) -> Sample:
    """The responses are those expected of a nominal cohort who never guess, so P = ½ falls at b."""
    cohort = np.round(NOMINAL_COHORT * curves.NORMAL_SHARES)
    return Sample(
        questions=questions,
        groups=groups,
        published=True,
        linked_sets=1,
        slope=parameters.slope,
        intercept=parameters.intercept,
        guessing=parameters.guessing,
        slope_variance=np.zeros(len(questions)),
        difficulty_variance=np.zeros(len(questions)),
        cohort=cohort,
        answered=np.tile(cohort, (len(questions), 1)),
        right=cohort * curves.probabilities(parameters.slope, parameters.intercept),
    )
