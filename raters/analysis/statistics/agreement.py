"""How often raters give the same mark to the same work."""

import numpy as np
import pandas as pd

from raters.engine import Ratings
from raters.engine.grouping import distinct_rows
from raters.engine.inputs import Floats


def agreement(ratings: Ratings) -> tuple[pd.DataFrame, dict[str, float]]:
    """Each rater's agreement with the others who marked the same work, and the whole panel's.

    `adjacent` is at most one category apart, `exact` included. `kappa` is Cohen's, with quadratic weights and chance
    reckoned within each item. A rating counts once however many others it is compared with, so that a benchmark
    script read by everybody neither outweighs the rest nor costs a comparison for every pair.
    """
    work, _ = distinct_rows(ratings.examinee, ratings.item)
    own, _ = distinct_rows(work, ratings.rater)
    category = ratings.category.astype(np.int64)

    def sum_over_others(values: Floats) -> Floats:
        return np.asarray(np.bincount(work, values)[work] - np.bincount(own, values)[own], dtype=float)

    others = sum_over_others(np.ones(len(ratings)))
    exact, adjacent, other_mean, other_square = np.zeros((4, len(ratings)))
    for given in range(int(category.max()) + 1):
        share = sum_over_others((category == given).astype(float)) / np.maximum(others, 1)
        exact += share * (category == given)
        adjacent += share * (np.abs(category - given) <= 1)
        other_mean += share * given
        other_square += share * given**2
    compared = pd.DataFrame(
        {
            "rater": ratings.rater,
            "panel": 0,
            "item": ratings.item,
            "compared": 1,
            "exact": exact,
            "adjacent": adjacent,
            "own": category,
            "other": other_mean,
            "squares": category**2 + other_square,
            "product": category * other_mean,
        }
    )[others > 0]
    by_rater = (
        _rates(compared, "rater").reindex(range(ratings.raters)).fillna({"compared": 0}).astype({"compared": int})
    )
    panel = _rates(compared, "panel").reindex([0]).iloc[0]
    return by_rater, {str(name): float(value) for name, value in panel.items()}


def _rates(compared: pd.DataFrame, unit: str) -> pd.DataFrame:
    sums = compared.groupby([unit, "item"]).sum()
    sums["observed"] = sums["squares"] - 2 * sums["product"]
    sums["chance"] = sums["squares"] - 2 * sums["own"] * sums["other"] / sums["compared"]
    sums = sums[["compared", "exact", "adjacent", "observed", "chance"]].groupby(level=unit).sum()
    return pd.DataFrame(
        {
            "compared": sums["compared"],
            "exact": sums["exact"] / sums["compared"],
            "adjacent": sums["adjacent"] / sums["compared"],
            "kappa": 1 - sums["observed"] / sums["chance"].where(sums["chance"] > 1e-9),
        }
    )
