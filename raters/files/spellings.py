"""Labels that were typed in more than one way. As two tasks or criteria, they would change scores and grades."""

from collections.abc import Collection
from typing import Any

import pandas as pd


def _loosely(label: str) -> str:
    return label.casefold().removesuffix(".")


def one_spelling(labels: "pd.Series[str]", known: Collection[str] = ()) -> tuple["pd.Series[Any]", list[str]]:
    """Labels that differ only in case or a final full stop take the `known` spelling, or else the commonest.

    The second result has a note for each that changed.
    """
    typed = list(labels.value_counts().sort_index().sort_values(ascending=False, kind="stable").index)
    usual: dict[str, str] = {}
    for label in (*sorted(known), *typed):
        usual.setdefault(_loosely(label), label)
    spelling = {label: label if label in known else usual[_loosely(label)] for label in typed}
    notes = [f"The {labels.name} “{old}” was read as “{new}”." for old, new in spelling.items() if old != new]
    return (labels.map(spelling).astype("str").astype("category") if notes else labels), notes
