"""How much work an examinee must have had marked to get a grade."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from raters.analysis.rating_set import Item, codes, items_of
from raters.analysis.scores.weights import Weighting
from raters.engine.grouping import distinct_rows
from raters.engine.inputs import Indices

MISSING_TASK, TOO_FEW_TASKS, MISSING_CRITERION = "missing_task", "too_few_tasks", "missing_criterion"


def _scripts(marks: pd.DataFrame) -> tuple[Indices, Indices, Indices]:
    """Each mark's sitting, a mark of each script, and a mark of each script's criterion."""
    sitting = distinct_rows(pd.factorize(marks["examinee"])[0], marks["attempt"].to_numpy())[0]
    script, script_rows = distinct_rows(sitting, codes(marks, "task"))
    return sitting, script_rows, distinct_rows(script, codes(marks, "criterion"))[1]


def usual_work(marks: pd.DataFrame) -> dict[str, Any]:
    """As JSON: the commonest number of `tasks`, and each task's `criteria` on which most of its scripts are marked."""
    item, items = items_of(marks)
    if len(items) == 1:
        return {"tasks": 1, "criteria": {items[0].task: [items[0].criterion]}}
    sitting, script_rows, criterion_rows = _scripts(marks)
    sittings = np.bincount(np.bincount(sitting[script_rows]))
    scripts, criteria = marks["task"].iloc[script_rows].value_counts(), dict[str, list[str]]()
    for (task, criterion), marked in zip(items, np.bincount(item[criterion_rows]), strict=True):
        criteria.setdefault(task, []).extend([criterion] * int(marked > scripts[task] / 2))
    return {"tasks": int(np.flatnonzero(sittings == sittings.max())[-1]), "criteria": criteria}


@dataclass(frozen=True)
class Requirements:
    tasks: Collection[str]  # each of which is needed
    least_tasks: int
    criteria: Mapping[str, Collection[str]]  # by task

    def shortfall(self, marks: pd.DataFrame, weighting: Weighting) -> NDArray[np.str_]:
        """By sitting, in order of appearance: why its marks earn no grade, or blank. What weighs 0 is not needed."""
        sitting, script_rows, criterion_rows = _scripts(marks)
        item, items = items_of(marks)

        def needed(task: str, criterion: str) -> bool:
            weight = weighting.of_task(task) * weighting.of_criterion(Item(task, criterion))
            return criterion in self.criteria.get(task, ()) and weight > 0

        def tally(values: list[Any], rows: Indices) -> NDArray[np.intp]:
            """`values` are by item."""
            return np.bincount(sitting[rows], np.array(values, dtype=int)[item[rows]])

        due = [sum(needed(task, criterion) for criterion in self.criteria.get(task, ())) for task, _ in items]
        faults = {
            MISSING_TASK: tally([task in self.tasks for task, _ in items], script_rows) < len(self.tasks),
            TOO_FEW_TASKS: np.bincount(sitting[script_rows]) < self.least_tasks,
            MISSING_CRITERION: tally([needed(*each) for each in items], criterion_rows) < tally(due, script_rows),
        }
        return np.select(list(faults.values()), list(faults), "")
