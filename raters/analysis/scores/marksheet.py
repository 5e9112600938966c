"""Adding marks up: raw and fair scores for each criterion, task and sitting."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from raters.analysis.rating_set import SITTING, Item, codes, items_of
from raters.analysis.scores.typical import TypicalRater
from raters.analysis.scores.weights import Weighting
from raters.engine.grouping import distinct_rows, sums
from raters.engine.inputs import Floats, Indices

SUBSCORE_COLUMNS = [*SITTING, "task", "criterion", "raw_mean", "fair_score", "out_of"]
CLEAR_Z = 1.645  # a correction is applied only when its direction is 95% certain


class Marksheet:
    """The marks of any number of sittings. `scores_of` gives an item's possible scores, rising.

    Every score is a weighted sum of marks, and a mark's *share* is its weight in that sum.
    """

    def __init__(self, marks: pd.DataFrame, weighting: Weighting, scores_of: Callable[[Item], Floats]) -> None:
        self.marks, self.weighting = marks, weighting
        item, items = items_of(marks)
        self.sitting, self._sitting_rows = distinct_rows(
            pd.factorize(marks["examinee"])[0], marks["attempt"].to_numpy()
        )
        self._script, self._script_rows = distinct_rows(self.sitting, codes(marks, "task"))
        self._criterion, self._criterion_rows = distinct_rows(self._script, item)
        ends = np.array([scores_of(each)[[0, -1]] for each in items]).reshape(-1, 2)
        self._lowest, self.highest = ends[item].T
        self._rated = ~marks["adjudication"].to_numpy()

        self.counts = self._not_overruled()
        self._in_criterion = self.counts / sums(self._criterion, self.counts)[self._criterion]
        weights = np.array([weighting.of_criterion(each) for each in items])[item]
        self._in_task = self._weighted(self._in_criterion * weights, self._script)
        weights = np.array([weighting.of_task(each.task) for each in items])[item]
        self.share = self._weighted(self._in_task * weights, self.sitting)

    def _not_overruled(self) -> NDArray[np.bool_]:
        """Where a criterion has been adjudicated, only the last adjudicator's mark counts."""
        last, rows = np.full(len(self._criterion_rows), -1), np.flatnonzero(~self._rated)
        np.maximum.at(last, self._criterion[rows], rows)
        return np.asarray((last[self._criterion] < 0) | (last[self._criterion] == np.arange(len(self.marks))))

    def _weighted(self, weights: Floats, group: Indices) -> Floats:
        return weights if self.weighting.total else weights / np.maximum(sums(group, weights), 1e-300)[group]

    def _shared_variance(self, group: Indices, part: Indices, errors: Floats) -> Floats:
        """Of each group's sum, where errors are the same within a `part` of it and independent between parts."""
        number, rows = distinct_rows(group, part)
        return sums(group[rows], sums(number, errors) ** 2)

    def _clear(self, group: Indices, share: Floats) -> NDArray[np.bool_]:
        """By group: whether its raters, taken together, can be told from the typical rater.

        This rests on who gave the marks and not on the marks, so raising one can never switch a correction off.
        """
        weight = share * self._rated * (self.highest - self._lowest)
        variance = self._shared_variance(
            group, codes(self.marks, "rater"), weight * self.marks["severity_sd"].to_numpy()
        )
        distance = np.abs(sums(group, weight * self.marks["severity"].to_numpy()))
        return np.asarray(distance > CLEAR_Z * np.sqrt(variance) + 1e-9)

    @cached_property
    def is_corrected(self) -> NDArray[np.bool_]:
        """By sitting. Where it is not, the fair score is the raw mean."""
        return self._clear(self.sitting, self.share)

    def _scores(self, group: Indices, rows: Indices, share: Floats, corrected: NDArray[np.bool_]) -> pd.DataFrame:
        nothing = np.where(sums(group, share) > 0, 0, np.nan)  # every weight is 0
        raw, correction = (sums(group, share * self.marks[name].to_numpy()) for name in ("score", "correction"))
        return (
            self.marks[SITTING]
            .iloc[rows]
            .reset_index(drop=True)
            .assign(
                raw_mean=raw + nothing,
                fair_score=raw + correction * corrected + nothing,
                out_of=sums(group, share * self.highest) + nothing,
            )
        )

    def scores(self) -> pd.DataFrame:
        """By sitting, in the order of `sitting`: `raw_mean`, `fair_score`, and the top score that each is `out_of`."""
        return self._scores(self.sitting, self._sitting_rows, self.share, self.is_corrected)

    def subscores(self) -> pd.DataFrame:
        """The same for each `task` and `criterion`. A whole task has a blank criterion, and follows its criteria."""
        levels = (
            (self._criterion, self._criterion_rows, self._in_criterion),
            (self._script, self._script_rows, self._in_task),
        )
        parts = []
        for group, rows, share in levels:
            corrected = self.is_corrected[self.sitting[rows]] | self._clear(group, share)
            names = self.marks[["task", "criterion"]].iloc[rows].astype("str").reset_index(drop=True)
            parts.append(self._scores(group, rows, share, corrected).join(names).assign(script=self._script[rows]))
        criteria, tasks = parts[0], parts[1].assign(criterion="")
        table = pd.concat([criteria[criteria["criterion"] != ""], tasks[tasks["task"] != ""]])
        table = table.sort_values("script", kind="stable", ignore_index=True)
        return table[SUBSCORE_COLUMNS]

    def with_abilities(self, typical: TypicalRater, ability: Floats, sd: Floats) -> pd.DataFrame:
        """`scores` with what rests on each sitting's posterior mean and SD of ability.

        `fair_score_sd` is the standard error of measurement. `shrunken_score` is the typical rater's expected score at
        the posterior mean, and `shrunken_score_sd` the posterior SD on that scale.
        """
        centre, reach = ability[self.sitting], sd[self.sitting]
        expected, low, high = typical.expectation(self.marks, [centre, centre - reach, centre + reach])
        rater, moves = codes(self.marks, "rater"), self.share * expected.slope
        error = (
            sums(self.sitting, self.share**2 * expected.variance)
            + self._shared_variance(self.sitting, distinct_rows(self._script, rater)[0], moves * typical.halo)
            + self._shared_variance(self.sitting, rater, moves * self._rated * self.marks["severity_sd"].to_numpy())
        )
        table = self.scores()
        shrunken = sums(self.sitting, self.share * np.where(self._rated, expected.mean, self.marks["score"]))
        return table.assign(
            ability=ability,
            sd=sd,
            fair_score_sd=np.sqrt(error),
            shrunken_score=np.where(table["raw_mean"].isna(), np.nan, shrunken),
            shrunken_score_sd=sums(self.sitting, self.share * self._rated * (high.mean - low.mean) / 2),
        )
