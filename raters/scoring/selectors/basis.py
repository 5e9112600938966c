"""The estimates on which scores rest: a fit's own, or those that an earlier release holds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from itembank.db.tables import has_table, read_rows, read_table
from raters.analysis.rating_set import SITTING
from raters.analysis.scores.holding import Estimates, hold
from raters.analysis.scores.marksheet import Marksheet
from raters.analysis.scores.typical import TypicalRater
from raters.analysis.scores.weights import Weighting
from raters.models import Assessment, Fit
from raters.scoring.models import Release
from raters.scoring.models.plans import ReportedScore
from raters.selectors.estimates import rows_of_examinee
from raters.selectors.progress import newest_fit


def latest_release(assessment: Assessment) -> Release | None:
    return assessment.releases.order_by("-number").first()


def scorable_fit(assessment: Assessment) -> Fit | None:
    """The newest estimates, unless an earlier version made them and they are still to be made again."""
    fit = newest_fit(assessment)
    return fit if fit and "usual_work" in fit.summary else None


def top_score(assessment: Assessment) -> float | None:
    """What most scores are out of, if the newest estimates have today's weights."""
    fit = scorable_fit(assessment)
    if fit is None or Weighting.of(fit.settings) != Weighting.of(vars(assessment)):
        return None
    return next(iter(read_rows(fit, "abilities")["out_of"].round(2).mode()), None)


def release_to_hold(assessment: Assessment) -> Release | None:
    """The latest release, if its scores rested on rater estimates that it kept."""
    latest = latest_release(assessment)
    return latest if latest and latest.reported_score != ReportedScore.RAW and has_table(latest, "marks") else None


@dataclass(frozen=True)
class Basis:
    """Tables are read only when they are wanted: the fit has already worked out the scores on its own estimates."""

    fit: Fit
    holds: Release | None = None

    @property
    def _as_fitted(self) -> bool:
        return self.holds is None or (self.holds.fit_id == self.fit.pk and self.holds.holds_id is None)

    @cached_property
    def weighting(self) -> Weighting:
        return Weighting.of(self.fit.settings)

    @cached_property
    def usual_work(self) -> dict[str, Any]:
        """Late scripts that are still incomplete do not lower what a held release found usual."""
        usual: dict[str, Any] = self.fit.summary["usual_work"]
        return usual | {"tasks": max(usual["tasks"], self.holds.summary["usual_tasks"])} if self.holds else usual

    def _with_linked(self, abilities: pd.DataFrame) -> pd.DataFrame:
        """Only the main group of linked raters can be compared with the typical rater, and a lone rater is no group."""
        raters = read_table(self.fit, "raters")
        main_group = raters["counted"] & (raters["linked_group"] == 1)
        return abilities.assign(linked=(abilities["linked_group"] == 1) & (main_group.sum() > 1))

    @cached_property
    def _fitted_scores(self) -> pd.DataFrame:
        return self._with_linked(read_table(self.fit, "abilities"))

    @cached_property
    def estimates(self) -> Estimates:
        newest = Estimates(read_table(self.fit, "marks"), self._fitted_scores, _typical(self.fit))
        if self.holds is None or self._as_fitted:
            return newest
        held = Estimates(read_table(self.holds, "marks"), read_table(self.holds, "abilities"), _typical(self.holds))
        return hold(held, newest)

    @cached_property
    def typical(self) -> TypicalRater:
        return _typical(self.fit) if self._as_fitted else self.estimates.typical

    @cached_property
    def scores(self) -> pd.DataFrame:
        """By sitting: the columns of a fit's abilities, and whether its raters are `linked` to the rest."""
        if self._as_fitted:
            return self._fitted_scores
        marks, abilities, typical = self.estimates
        sheet = Marksheet(marks, self.weighting, typical.scores_of)
        scores = sheet.with_abilities(typical, abilities["ability"].to_numpy(), abilities["sd"].to_numpy())
        return scores.assign(ratings=np.bincount(sheet.sitting), linked=abilities["linked"])

    def scores_of(self, examinee: int) -> pd.DataFrame:
        if self._as_fitted:
            return self._with_linked(rows_of_examinee(self.fit, "abilities", examinee))
        return self.scores[self.scores["examinee"] == examinee]

    def marks_of(self, examinee: int) -> pd.DataFrame:
        if self._as_fitted:
            return rows_of_examinee(self.fit, "marks", examinee)
        return self.estimates.marks[self.estimates.marks["examinee"] == examinee]

    def tables_to_keep(self) -> dict[str, pd.DataFrame]:
        return {
            "marks": self.estimates.marks,
            "abilities": self.scores[[*SITTING, "ability", "sd", "linked"]],
            "typical_rater": self.typical.table(),
        }


def _typical(owner: Fit | Release) -> TypicalRater:
    return TypicalRater.from_table(read_table(owner, "typical_rater"))
