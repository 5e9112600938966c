"""Raters who are harsher on one group, task or criterion than on the rest."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from raters.engine import Predictions, Ratings
from raters.engine.grouping import distinct_rows
from raters.engine.inputs import Indices

FEWEST_READINGS = 5
FALSE_DISCOVERIES = 0.05


def bias(ratings: Ratings, predictions: Predictions, level: Indices) -> pd.DataFrame:
    """Extra severity, in logits, of each rater at each level, against that rater's own and the panel's at that level.

    `level` is by rating, and negative where unknown. One reading's marks count as one observation. `flagged` holds
    the false discovery rate of the table to 5% (Benjamini & Hochberg 1995).
    """
    known = level >= 0
    weight = (predictions.slope / np.maximum(predictions.variance, 1e-6))[known]
    residual = (ratings.score - predictions.expected)[known]
    rater, level = ratings.rater[known], level[known]
    cell, rows = distinct_rows(rater, level)
    slope = predictions.slope[known]
    information = np.bincount(cell, weight * slope) + 1e-9
    size = -np.bincount(cell, weight * residual) / information
    pull = weight * (residual + slope * size[cell])

    # The rater's and the level's own effects are no interaction: an abler group beats its predictions with anybody.
    margins = (rater[rows], level[rows])
    totals = [np.bincount(margin, information)[margin] for margin in margins]
    for _ in range(20):
        for margin, total in zip(margins, totals, strict=True):
            size -= np.bincount(margin, information * size)[margin] / total
    freedom = (1 - information / totals[0]) * (1 - information / totals[1])

    # Errors come from the scatter of whole readings, less what the rater does with that script at every level.
    reading, reading_rows = distinct_rows(cell, ratings.examinee[known])
    script, _ = distinct_rows(rater, ratings.examinee[known])
    share = (information / totals[0])[cell[reading_rows]]
    in_cell = np.bincount(reading, pull)
    everywhere = np.bincount(script, pull)[script[reading_rows]]
    inside = np.bincount(cell[reading_rows], (in_cell - share * everywhere) ** 2 - (share * everywhere) ** 2)
    by_rater = np.bincount(rater[np.unique(script, return_index=True)[1]], np.bincount(script, pull) ** 2)
    scatter = inside + (information / totals[0]) ** 2 * by_rater[margins[0]]
    readings = np.bincount(cell[reading_rows])
    tested = (readings >= FEWEST_READINGS) & (freedom > 1e-6)
    expected = information * (1 - information / totals[0]) + 1e-12
    pooled = scatter[tested].sum() / max(expected[tested].sum(), 1e-12)
    # A few readings say little about their own scatter, so it leans on that of the whole table.
    inflation = (readings * scatter / expected + 30 * pooled) / (readings - 1 + 30)
    error = np.sqrt(inflation * np.maximum(freedom, 0) / information)

    table: pd.DataFrame = pd.DataFrame(
        {
            "rater": margins[0],
            "level": margins[1],
            "ratings": np.bincount(cell),
            "points": -size * np.bincount(cell, slope) / np.bincount(cell),
            "bias": size,
            "se": error,
        }
    )[tested]
    table["z"] = table["bias"] / table["se"]
    table["p"] = 2 * ndtr(-table["z"].abs().to_numpy())
    passes = table["p"] <= FALSE_DISCOVERIES * table["p"].rank(method="max") / len(table)
    return table.assign(flagged=table["p"] <= table["p"][passes].max())
