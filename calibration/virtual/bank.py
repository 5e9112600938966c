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
from calibration.irt.dichotomous import log_odds, probability_correct, proportion_correct
from calibration.virtual.ability_grid import ABILITIES, EDGES, NORMAL_WEIGHTS
from calibration.virtual.features.near_copies import copy_groups
from calibration.virtual.items import ItemText
from calibration.virtual.settings import FEWEST_ITEMS, FEWEST_RESPONSES, BankTooSmall

Rows = NDArray[np.intp]

# A Gaussian process costs the cube of this. Of a larger bank, the most answered items are used.
MOST_ITEMS = 2000
LARGEST_B = 6.0
NOMINAL_COHORT = 1000


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Calibrated items. `difficulty` is −logit(`p_correct`), or b where parameters are published."""

    items: list[ItemText]
    groups: Rows  # from `copy_groups`: a group is held out together
    published: bool  # the parameters were imported, and there are no responses
    linked_sets: int
    slope: Floats
    intercept: Floats
    guessing: Floats
    slope_variance: Floats
    difficulty_variance: Floats
    cohort: Floats  # people at each of `ABILITIES`
    answered: Floats  # (items, abilities)
    right: Floats  # how many of `answered` were correct

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def p_correct(self) -> Floats:
        return proportion_correct(self.slope, self.intercept, self.guessing)

    @property
    def b(self) -> Floats:
        return -self.intercept / self.slope

    @property
    def difficulty(self) -> Floats:
        return self.b if self.published else -log_odds(self.p_correct)


@dataclass(frozen=True, eq=False)
class TrainingBank:
    """Items with their responses or published parameters (`evidence`, in the same order), before calibration."""

    items: list[ItemText]
    evidence: Responses | ItemParameters

    @classmethod
    def from_responses(cls, items: Sequence[ItemText], responses: Responses) -> Self:
        """Responses to any other item are dropped, so they cannot reach a prediction through θ."""
        counts = np.where(responses.max_scores == 1, responses.score_counts.sum(axis=1), 0)
        answers = dict(zip(responses.items, counts.tolist(), strict=True))
        usable = [item for item in items if answers.get(item.id, 0) >= FEWEST_RESPONSES]
        usable = _select(sorted(usable, key=lambda item: (-answers[item.id], item.digest)))
        return cls(usable, _responses_to(responses, usable))

    @classmethod
    def from_parameters(cls, items: Sequence[ItemText], parameters: ItemParameters) -> Self:
        sound = (np.abs(parameters.difficulty) <= LARGEST_B) & (parameters.max_scores == 1)
        known = set(np.array(parameters.items, dtype=object)[sound])
        usable = [item for item in items if item.id in known]
        usable = _select(sorted(usable, key=lambda item: item.digest))
        return cls(usable, parameters.take(parameters.positions([item.id for item in usable])))

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def groups(self) -> Rows:
        return copy_groups(self.items)

    @cached_property
    def whole(self) -> TrainingSet:
        return self.subset(np.arange(len(self)))

    def subset(self, rows: Rows) -> TrainingSet:
        """Those items calibrated without the others, so that a held-out item cannot leak through θ."""
        items = [self.items[row] for row in rows]
        if isinstance(self.evidence, ItemParameters):
            return _published(items, self.groups[rows], self.evidence.take(rows))
        return _calibrated(items, self.groups[rows], _responses_to(self.evidence, items))


def _select(items: list[ItemText]) -> list[ItemText]:
    if len(items) < FEWEST_ITEMS:
        raise BankTooSmall(len(items))
    # The order comes from the texts, so neither the file's order nor the scores can move a fold.
    return sorted(items[:MOST_ITEMS], key=lambda item: (item.digest, item.id))


def _responses_to(responses: Responses, items: Sequence[ItemText]) -> Responses:
    ids = tuple(item.id for item in items)
    position = pd.Index(ids).get_indexer(pd.Index(responses.items))[responses.item]
    kept = position >= 0
    return replace(responses.where(kept), items=ids, item=position[kept].astype(np.int32), points=None)


def _calibrated(items: list[ItemText], groups: Rows, responses: Responses) -> TrainingSet:
    calibration = calibrate(responses, equivalent_groups=True)
    slope, intercept = calibration.parameters.slope, calibration.parameters.intercept
    bins = len(ABILITIES)
    ability = np.searchsorted(EDGES, calibration.abilities.eap)
    cell = responses.item.astype(np.intp) * bins + ability[responses.examinee]
    answered, right = (
        np.bincount(cell, weights, len(items) * bins).reshape(-1, bins).astype(float)
        for weights in (None, responses.score)
    )
    p_correct = proportion_correct(slope, intercept)
    return TrainingSet(
        items=items,
        groups=groups,
        published=False,
        linked_sets=int(calibration.linked_set.max()),
        slope=slope,
        intercept=intercept,
        guessing=np.zeros(len(items)),
        slope_variance=calibration.se_slope**2,
        difficulty_variance=1 / (answered.sum(axis=1) * p_correct * (1 - p_correct)),
        cohort=np.bincount(ability[np.unique(responses.examinee)], minlength=bins).astype(float),
        answered=answered,
        right=right,
    )


def _published(items: list[ItemText], groups: Rows, parameters: ItemParameters) -> TrainingSet:
    """The responses are those expected of a nominal cohort who never guess, so P = ½ falls at b."""
    cohort = np.round(NOMINAL_COHORT * NORMAL_WEIGHTS)
    return TrainingSet(
        items=items,
        groups=groups,
        published=True,
        linked_sets=1,
        slope=parameters.slope,
        intercept=parameters.intercept,
        guessing=parameters.guessing,
        slope_variance=np.zeros(len(items)),
        difficulty_variance=np.zeros(len(items)),
        cohort=cohort,
        answered=np.tile(cohort, (len(items), 1)),
        right=cohort * probability_correct(ABILITIES, parameters.slope, parameters.intercept),
    )
