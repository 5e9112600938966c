"""Marks and scores from one fit."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from raters.analysis.rating_set import Item
from raters.analysis.scores.marksheet import Marksheet
from raters.analysis.scores.typical import Curve, TypicalRater
from raters.analysis.scores.weights import Weighting
from raters.engine import FittedModel, Ratings


def typical_rater(ratings: Ratings, fit: FittedModel, items: Sequence[Item]) -> TypicalRater:
    thresholds = fit.reference_severity + fit.difficulty.mean[:, None] + fit.usual_steps
    curves = (Curve(scale, row[: len(scale) - 1]) for scale, row in zip(ratings.scales, thresholds, strict=True))
    return TypicalRater(dict(zip(items, curves, strict=True)), fit.halo)


def score_fit(
    named: pd.DataFrame, ratings: Ratings, fit: FittedModel, typical: TypicalRater, weighting: Weighting
) -> tuple[Marksheet, pd.DataFrame]:
    """The marks, and the scores of the engine's examinees. `named` has the columns of marks that need no fit."""
    marks = named.assign(score=ratings.score, severity=fit.relative_severity.mean, severity_sd=fit.relative_severity.sd)
    marks = marks.iloc[np.argsort(ratings.examinee, kind="stable")].reset_index(drop=True)
    marks["correction"] = typical.corrections(marks)
    sheet = Marksheet(marks, weighting, typical.scores_of)
    return sheet, sheet.with_abilities(typical, fit.ability.mean, fit.ability.sd)


def plain_scores(ratings: Ratings, fit: FittedModel) -> pd.DataFrame:
    """Each examinee's scores for ratings that have no names, weights or adjudications, such as simulated ones."""
    tasks = np.zeros(len(ratings.scales), dtype=int) if ratings.item_task is None else ratings.item_task
    items = [Item(str(task), str(criterion)) for criterion, task in enumerate(tasks)]
    labels = pd.DataFrame(items).astype("category").iloc[ratings.item].reset_index(drop=True)
    named = labels.assign(examinee=ratings.examinee, attempt=1, rater=pd.Categorical(ratings.rater), adjudication=False)
    return score_fit(named, ratings, fit, typical_rater(ratings, fit, items), Weighting())[1]
