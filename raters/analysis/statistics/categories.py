"""How often each score is given."""

import numpy as np
import pandas as pd

from raters.engine import Ratings
from raters.engine.grouping import distinct_rows
from raters.engine.inputs import Floats, Indices


def category_use(ratings: Ratings, unit: Indices, steps: Floats, ability: Floats) -> pd.DataFrame:
    """A row for every score of each item that a unit marked, used or not.

    `steps` is (units, items, most categories - 1). `mean_ability` is of the examinees given that score.
    """
    pair, rows = distinct_rows(unit, ratings.item)
    width = ratings.points.shape[1]
    cell = pair * width + ratings.category
    counts = np.bincount(cell, minlength=len(rows) * width).reshape(-1, width)
    abilities = np.bincount(cell, ability[ratings.examinee], minlength=counts.size).reshape(-1, width)
    item = ratings.item[rows]
    on_scale = np.arange(width) < np.array([len(scale) for scale in ratings.scales])[item, None]
    columns = {
        "unit": unit[rows, None],
        "item": item[:, None],
        "score": ratings.points[item],
        "count": counts,
        "share": counts / counts.sum(axis=1, keepdims=True),
        "step": np.pad(steps[unit[rows], item], ((0, 0), (1, 0)), constant_values=np.nan),
        "mean_ability": abilities / np.where(counts, counts, np.nan),
    }
    return pd.DataFrame({name: np.broadcast_to(values, counts.shape)[on_scale] for name, values in columns.items()})
