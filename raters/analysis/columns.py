"""Parts that several of an analysis's tables share."""

from typing import Any

import numpy as np
import pandas as pd

from raters.analysis.design import Design
from raters.analysis.statistics.categories import category_use
from raters.engine import Estimate, FittedModel


def by_name(names: list[str], index: Any) -> Any:
    return pd.array(names, dtype="str").take(np.asarray(index))


def with_limits(estimate: Estimate, name: str, at: Any = ...) -> dict[str, Any]:
    return {name: estimate.mean[at], "sd": estimate.sd[at], "lower": estimate.lower[at], "upper": estimate.upper[at]}


def item_names(design: Design, index: Any) -> dict[str, Any]:
    tasks, criteria = zip(*design.items, strict=True)
    return {"task": by_name(list(tasks), index), "criterion": by_name(list(criteria), index)}


def category_table(design: Design, fit: FittedModel, *, by_rater: bool) -> pd.DataFrame:
    unit = design.ratings.rater if by_rater else np.zeros_like(design.ratings.rater)
    use = category_use(design.ratings, unit, fit.steps if by_rater else fit.usual_steps[None], fit.ability.mean)
    who = {"rater": by_name(design.raters, use["unit"])} if by_rater else {}
    return pd.DataFrame({**who, **item_names(design, use["item"])}).join(use.drop(columns=["unit", "item"]))
