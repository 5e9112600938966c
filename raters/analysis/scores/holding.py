"""Scoring today's marks on an earlier release's rater estimates, so that only those whose marks changed move."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from raters.analysis.rating_set import sitting_keys
from raters.analysis.scores.typical import Curve, TypicalRater
from raters.engine.grouping import sums
from raters.engine.inputs import Floats, Indices

ESTIMATED = ["severity", "severity_sd"]


class Estimates(NamedTuple):
    """`abilities` has `ability`, `sd` and `linked` for each sitting of `marks`, and both are in order of sitting."""

    marks: pd.DataFrame
    abilities: pd.DataFrame
    typical: TypicalRater


def hold(earlier: Estimates, newest: Estimates) -> Estimates:
    """The `newest` marks, on the `earlier` estimates as far as those reach. The rest are moved onto their scale."""
    sitting, old_sitting = (_positions(each.abilities, each.marks) for each in (newest, earlier))
    before = _positions(earlier.abilities, newest.abilities)  # -1 for a late script
    same_mark = pd.Index(earlier.marks["rating"]).get_indexer(pd.Index(newest.marks["rating"]))
    kept = sums(sitting, same_mark >= 0)
    unchanged = (before >= 0) & (kept == sums(sitting)) & (kept == sums(old_sitting)[before])
    was_linked = earlier.abilities["linked"].to_numpy()

    old = earlier.abilities[["ability", "sd"]].to_numpy()[before]
    new = newest.abilities[["ability", "sd"]].to_numpy()
    shift = _mean((old - new)[unchanged, 0])
    linked = (before >= 0) & was_linked[before]
    abilities = newest.abilities.assign(
        ability=np.where(unchanged, old[:, 0], new[:, 0] + shift),
        sd=np.where(unchanged, old[:, 1], new[:, 1]),
        linked=linked | (newest.abilities["linked"] & ~unchanged),
    )
    curves = {
        item: held
        if (held := earlier.typical.curves.get(item)) and np.array_equal(held.scores, curve.scores)
        else Curve(curve.scores, curve.thresholds + shift)
        for item, curve in newest.typical.curves.items()
    }
    typical = TypicalRater(curves, earlier.typical.halo)
    # What a release said of raters whom nothing linked to the rest moved no score, and is not worth holding.
    marks = _held_severities(earlier.marks[was_linked[old_sitting]], newest.marks)
    return Estimates(marks.assign(correction=typical.corrections(marks)), abilities, typical)


def _positions(sittings: pd.DataFrame, rows: pd.DataFrame) -> Indices:
    return pd.Index(sitting_keys(sittings)).get_indexer(pd.Index(sitting_keys(rows)))


def _mean(values: Floats) -> float:
    return float(values.mean()) if len(values) else 0.0


def _held_severities(earlier: pd.DataFrame, marks: pd.DataFrame) -> pd.DataFrame:
    """Each mark takes the severity held for it, for the mark that it corrects, or for its rater in that slot."""
    held = earlier.set_index("rating")[ESTIMATED].reindex(marks["rating"]).set_axis(marks.index)
    shift = _mean((held["severity"] - marks["severity"]).dropna().to_numpy())

    new, same = marks[held["severity"].isna()], ["examinee", "attempt", "task", "criterion", "rater"]
    replaced = earlier[earlier["examinee"].isin(new["examinee"]) & ~earlier["rating"].isin(marks["rating"])]
    corrected = new[same].merge(replaced.drop_duplicates(same, keep="last"), how="left", on=same)
    held.loc[new.index] = corrected[ESTIMATED].to_numpy()

    held = held.fillna(held.groupby([marks["rater"], marks["slot"]]).transform("mean"))
    return marks.assign(
        severity=held["severity"].fillna(marks["severity"] + shift),
        severity_sd=held["severity_sd"].fillna(marks["severity_sd"]),
    )
