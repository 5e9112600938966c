"""The typical rater, whose marks are the standard: the reference severity, the panel's usual steps, and α = 1."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from raters.analysis.rating_set import Item, items_of
from raters.engine.inputs import Floats, Indices
from raters.engine.results import category_probabilities

ABILITIES, REACH = 301, 7.0  # points of a grid that runs this many logits past an item's thresholds
SEVERITY_STEP = 0.05  # logits between the severities at which corrections are worked out and then interpolated


class Expectation(NamedTuple):
    """Of the typical rater's mark at some ability, in points. `slope` is the points gained for a logit."""

    mean: Floats
    variance: Floats
    slope: Floats


@dataclass(frozen=True)
class Curve:
    """One item's scores, and the abilities at which each is as likely as the one below."""

    scores: Floats
    thresholds: Floats

    @property
    def abilities(self) -> Floats:
        return np.linspace(self.thresholds.min() - REACH, self.thresholds.max() + REACH, ABILITIES)

    def expectation(self, ability: Floats) -> Expectation:
        chances = category_probabilities(self.abilities, 1.0, self.thresholds)
        mean = chances @ self.scores
        variance = (chances * (self.scores - mean[:, None]) ** 2).sum(axis=1)
        # The grid is even, so positions are computed. np.interp would search for each.
        place = ((ability - self.abilities[0]) / (self.abilities[1] - self.abilities[0])).clip(0, ABILITIES - 1.001)
        below = place.astype(np.intp)
        mean, variance = (values[below] + (place - below) * np.diff(values)[below] for values in (mean, variance))
        return Expectation(mean, variance, variance / (self.scores[1] - self.scores[0]))

    def corrections(self, score: Floats, severity: Floats) -> Floats:
        """The points to add to each score, given by a rater who is `severity` logits harsher than the typical one.

        It is the mean difference between the two raters' expected marks, over the work to which that rater gives that
        score. So that the cohort has no part in it, work is taken to have a spread that the rubric alone fixes: a bell
        over the middle of the scale, in proportion to the square of the item's information.
        """
        below, share = np.divmod(severity / SEVERITY_STEP, 1)
        nodes = np.unique(np.r_[(distinct := pd.unique(below)), distinct + 1])
        chances = category_probabilities(self.abilities - SEVERITY_STEP * nodes[:, None], 1.0, self.thresholds)
        typical = self.expectation(self.abilities)
        joint = chances * typical.variance[:, None] ** 2 + 1e-300
        worth = self.scores + np.einsum("nak,na->nk", joint, typical.mean - chances @ self.scores) / joint.sum(axis=1)
        # A higher mark is never worth less than a lower one, and no mark is worth more than the scale allows.
        table = np.maximum.accumulate(worth, axis=1).clip(self.scores[0], self.scores[-1]) - self.scores
        table[nodes == 0] = 0
        row, category = np.searchsorted(nodes, below), np.searchsorted((self.scores[1:] + self.scores[:-1]) / 2, score)
        return np.asarray((1 - share) * table[row, category] + share * table[row + 1, category])


@dataclass(frozen=True)
class TypicalRater:
    curves: Mapping[Item, Curve]
    halo: float

    def table(self) -> pd.DataFrame:
        rows = [
            (*item, score, threshold, self.halo)
            for item, curve in self.curves.items()
            for score, threshold in zip(curve.scores, [np.nan, *curve.thresholds], strict=True)
        ]
        return pd.DataFrame(rows, columns=["task", "criterion", "score", "threshold", "halo"])

    @classmethod
    def from_table(cls, table: pd.DataFrame) -> Self:
        curves = {
            Item(str(task), str(criterion)): Curve(rows["score"].to_numpy(), rows["threshold"].to_numpy()[1:])
            for (task, criterion), rows in table.groupby(["task", "criterion"], sort=False)
        }
        return cls(curves, float(table["halo"].iloc[0]))

    def scores_of(self, item: Item) -> Floats:
        return self.curves[item].scores

    def corrections(self, marks: pd.DataFrame) -> Floats:
        """An adjudicator's marks stand as given."""
        score, severity, points = marks["score"].to_numpy(), marks["severity"].to_numpy(), np.zeros(len(marks))
        for curve, rows in self._by_item(marks):
            points[rows] = curve.corrections(score[rows], severity[rows])
        return np.where(marks["adjudication"], 0, points)

    def expectation(self, marks: pd.DataFrame, abilities: Sequence[Floats]) -> list[Expectation]:
        """For each of `abilities`, which has a value for every mark."""
        found = [Expectation(*np.empty((3, len(marks)))) for _ in abilities]
        for curve, rows in self._by_item(marks):
            for ability, expectation in zip(abilities, found, strict=True):
                for whole, part in zip(expectation, curve.expectation(ability[rows]), strict=True):
                    whole[rows] = part
        return found

    def _by_item(self, marks: pd.DataFrame) -> Iterator[tuple[Curve, Indices | slice]]:
        if len(self.curves) == 1:
            return ((curve, slice(None)) for curve in self.curves.values())
        number, items = items_of(marks)
        groups = np.split(number.argsort(kind="stable"), np.bincount(number).cumsum()[:-1])
        return zip((self.curves[item] for item in items), groups, strict=False)
