"""The scores to release, from a fit's abilities."""

import numpy as np
import pandas as pd

from raters.scoring.rules.grading import Grading, rounded

SITTING = ["examinee", "attempt"]
NO_GRADE = -1


def final_scores(
    abilities: pd.DataFrame, *, rater_groups: "pd.Series[int]", conditions: pd.DataFrame, grading: Grading
) -> pd.DataFrame:
    """A row for each examinee's attempt. `level` and `raw_level` count the cuts that the score and raw mean reach.

    Only examinees of the main group of linked raters are `adjusted`, and a lone rater is no group. `conditions` names
    attempts with a script that has no score. They get no grade: leaving a task blank must not raise one.
    """
    adjusted = (abilities["linked_group"] == 1) & ((rater_groups == 1).sum() > 1)
    raw_mean, fair_score = rounded(abilities["raw_mean"]), rounded(abilities["fair_score"])
    scores = abilities[[*SITTING, "ratings"]].assign(
        score=np.where(adjusted, fair_score, raw_mean),
        adjusted=adjusted,
        raw_mean=raw_mean,
        fair_score=np.where(adjusted, fair_score, np.nan),
        **{name: abilities[name].where(adjusted) for name in ("fair_score_sd", "ability", "sd")},
    )
    position = pd.Index(sitting_keys(scores)).get_indexer(pd.Index(sitting_keys(conditions)))
    condition = np.full(len(scores), "", dtype=object)
    condition[position[position >= 0]] = conditions["condition"].to_numpy()[position >= 0]
    scores["condition"] = pd.Series(condition, index=scores.index, dtype=object)
    if (position < 0).any():
        scores = pd.concat([scores, conditions[position < 0].assign(ratings=0, adjusted=False)], ignore_index=True)
    graded = scores["condition"] == ""
    return scores.assign(
        level=np.where(graded, grading.levels(scores["score"]), NO_GRADE),
        raw_level=np.where(graded, grading.levels(scores["raw_mean"]), NO_GRADE),
    )


def sitting_keys(table: pd.DataFrame) -> "pd.Series[int]":
    """One number for an examinee's attempt, which is far quicker to match than the pair."""
    return table["examinee"].astype("int64") * 1000 + table["attempt"].astype("int64")
