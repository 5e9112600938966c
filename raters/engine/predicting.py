"""Predicts each rating from its examinee's other readings, for the rater as fitted and as they might have been."""

from dataclasses import dataclass

import numpy as np

from raters.engine.cells import Natural
from raters.engine.inputs import Floats
from raters.engine.posterior import Posterior
from raters.engine.results import Predictions

NUDGE = 0.02  # logits


@dataclass(frozen=True, kw_only=True)
class Forecasts:
    own: Predictions
    steady: Predictions  # had the rater kept to their mean severity, moving only with the panel
    usual: Predictions  # had the rater the panel's consistency and steps, and the same mean score
    usual_chances: Floats  # (ratings, most categories)


def forecast(posterior: Posterior, nodes: Floats, usual_steps: Floats) -> Forecasts:
    design, parameters, cells = posterior.design, posterior.parameters, posterior.cells
    ratings, fitted = design.ratings, posterior.natural(nodes)
    points, place = ratings.points[ratings.item].astype(np.float32), np.empty_like(cells.order)
    points -= (origin := points[:, 0].copy())[:, None]
    place[cells.order] = np.arange(len(place))

    def predict(supposed: Natural) -> tuple[Predictions, Floats]:
        harsher = _copy(posterior, supposed)
        harsher.location[:] += NUDGE
        chances, nudged = (posterior.chances(fitted, each).take(place, axis=0) for each in (supposed, harsher))
        expected = np.einsum("nk,nk->n", chances, points).astype(float)
        variance = np.einsum("nk,nk->n", chances, (points - expected[:, None].astype(np.float32)) ** 2)
        slope = (expected - np.einsum("nk,nk->n", nudged, points)) / NUDGE
        return Predictions(expected + origin, np.maximum(variance, 1e-6).astype(float), np.maximum(slope, 0)), chances

    steady = _copy(posterior, fitted)
    own = nodes[parameters.severity] - nodes[parameters.panel]
    mean = np.bincount(design.visit_rater, own * design.visit_ratings) / np.bincount(ratings.rater)
    steady.location[:] += (mean[design.visit_rater] - own)[cells.cell_visit]

    usual = _copy(posterior, fitted)
    usual.log_slope[:] = 0
    usual.steps[:] = np.nan_to_num(usual_steps[cells.pair_item])
    first = predict(usual)[0]
    surplus = np.bincount(ratings.rater, first.expected - ratings.score)
    shift = surplus / (np.bincount(ratings.rater, first.slope) + np.ptp(ratings.points, axis=1).mean())
    usual.location[:] += shift[design.visit_rater[cells.cell_visit]]
    usual_predictions, usual_chances = predict(usual)
    return Forecasts(
        own=predict(fitted)[0], steady=predict(steady)[0], usual=usual_predictions, usual_chances=usual_chances
    )


def _copy(posterior: Posterior, natural: Natural) -> Natural:
    return Natural(natural.vector.copy(), posterior.cells.layout)
