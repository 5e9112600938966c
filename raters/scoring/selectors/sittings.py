"""One examinee's attempt as it stands now: its marks, the score that they make, and what other marks would make."""

from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from raters.analysis.rating_set import Item, items_of
from raters.analysis.scores.marksheet import Marksheet
from raters.analysis.scores.weights import Weighting
from raters.models import Rating
from raters.scoring.models import Plan, Script
from raters.scoring.models.plans import ReportedScore
from raters.scoring.rules.scores import final_scores
from raters.scoring.selectors.basis import Basis, scorable_fit
from raters.scoring.selectors.conditions import requirements, script_conditions
from raters.scoring.selectors.outcomes import outcome_of
from raters.scoring.selectors.plans import plan_of
from raters.selectors.ratings import monitored_raters, scored_ratings

GIVEN = {"rating": "int", "task": "str", "criterion": "str", "rater": "str", "score": "float", "adjudication": "bool"}
ESTIMATED = ["label", "severity", "severity_sd"]


class Result(NamedTuple):
    score: float | None = None
    grade: str = ""
    condition: str = ""


class Sitting:
    """Marks come straight from the database. Those that no fit has seen go uncorrected until one has."""

    def __init__(self, plan: Plan, examinee: int, attempt: int) -> None:
        self.plan, self._who = plan, {"examinee": examinee, "attempt": attempt}
        self._scale_of = plan.assessment.scale_finder()
        self._conditions = cache(self._read_conditions)
        fit = scorable_fit(plan.assessment)
        self.basis: Basis | None = outcome_of(plan, fit).basis if fit else None

    @cached_property
    def given(self) -> pd.DataFrame:
        ratings = scored_ratings(self.plan.assessment).filter(**self._who).order_by("pk")
        rows = ratings.values_list("pk", "task", "criterion", "rater__code", "score", "adjudication")
        return _given(rows)

    @cached_property
    def _known_marks(self) -> pd.DataFrame | None:
        marks = self.basis.marks_of(self._who["examinee"]) if self.basis else None
        return None if marks is None or (marks := marks[marks["attempt"] == self._who["attempt"]]).empty else marks

    @cached_property
    def estimate(self) -> "pd.Series[float] | None":
        """Its `ability` and `sd`, and whether it is `linked`."""
        if self.basis is None or self._known_marks is None:
            return None
        scores = self.basis.scores_of(self._who["examinee"])
        return scores[scores["attempt"] == self._who["attempt"]].iloc[0]

    @property
    def linked(self) -> bool:
        return self.estimate is not None and bool(self.estimate["linked"])

    def sheet(self, given: pd.DataFrame) -> Marksheet:
        marks = given.assign(**self._who, label="", severity=0.0, severity_sd=0.0, correction=0.0).reset_index(
            drop=True
        )
        labels = dict.fromkeys(("task", "criterion", "rater"), "category")
        if self.basis and (known := self._known_marks) is not None:
            # A correction has the severity of the mark that it corrects.
            for key in (["task", "criterion", "rater"], ["rating"]):
                found = marks[key].merge(known.drop_duplicates(key, keep="last"), how="left", on=key)
                marks.update(found[ESTIMATED].astype({"label": object}))
            curves = self.basis.typical.curves
            fitted = np.array([Item(*item) in curves for item in zip(marks["task"], marks["criterion"], strict=True)])
            marks.loc[fitted, "correction"] = self.basis.typical.corrections(marks[fitted].astype(labels))
        weighting = Weighting.of(vars(self.plan.assessment))
        return Marksheet(marks.astype(labels), weighting, lambda item: self._scale_of(item).scores)

    def _read_conditions(self, settling: str | None) -> pd.DataFrame:
        scripts = self.plan.assessment.scripts.filter(**self._who)
        scripts = scripts if settling is None else scripts.exclude(task=settling)
        return script_conditions(self.plan, scripts, pd.DataFrame([self._who]))

    def result(self, given: pd.DataFrame, *, settling: str | None = None) -> Result:
        """`settling` names a task whose script these marks would leave with nothing to wait for."""
        conditions = self._conditions(settling)
        if given.empty:
            return Result(condition=next(iter(conditions["condition"]), ""))
        sheet, basis, estimate = self.sheet(given), self.basis, self.estimate
        scores = sheet.scores().assign(linked=self.linked, shortfall="")
        scores["shrunken_score"] = scores["fair_score"]
        if basis:
            scores["shortfall"] = requirements(self.plan, basis).shortfall(sheet.marks, sheet.weighting)
            shrunken = self.plan.reported_score == ReportedScore.SHRUNKEN
            if shrunken and estimate is not None and set(items_of(sheet.marks)[1]) <= set(basis.typical.curves):
                known = sheet.with_abilities(basis.typical, np.array([estimate["ability"]]), np.array([estimate["sd"]]))
                scores["shrunken_score"] = known["shrunken_score"]
        final = final_scores(
            scores, reported=self.plan.reported_score, conditions=conditions, grading=self.plan.grading
        )
        score, level, condition = final.iloc[0][["score", "level", "condition"]]
        return Result(None if np.isnan(score) else float(score), self.plan.grading.names([level])[0], condition)

    def result_if_corrected(self, rating: Rating, score: float | None) -> Result:
        """None withdraws it. Whether the script then needs adjudication is judged only once it is stored."""
        if not rating.adjudication and rating.rater.code in monitored_raters(self.plan.assessment):
            return self.result(self.given)
        row = (rating.pk, rating.task, rating.criterion, rating.rater.code, score, rating.adjudication)
        others = self.given[self.given["rating"] != rating.pk]
        return self.result(_with_rows(others, [] if score is None else [row]), settling=rating.task)


def _given(rows: Iterable[tuple[object, ...]]) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=list(GIVEN)).astype(GIVEN)


def _with_rows(given: pd.DataFrame, rows: Iterable[tuple[object, ...]]) -> pd.DataFrame:
    return _given([*given.itertuples(index=False, name=None), *rows])


def score_if_adjudicated(script: Script, marks: Mapping[str, float]) -> Result:
    """For the examinee's whole attempt. `marks` are the adjudicator's, by criterion."""
    sitting = Sitting(plan_of(script.assessment), script.examinee_id, script.attempt)
    rows: list[tuple[object, ...]] = [
        (0, script.task, criterion, "", score, True) for criterion, score in marks.items()
    ]
    return sitting.result(_with_rows(sitting.given, rows), settling=script.task)
