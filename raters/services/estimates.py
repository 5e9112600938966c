"""Storing the tables of a published fit or of a release.

The API pages by each table's `key`. A key of `abilities` or `severity` names the same row in every fit, so a reader who
pages on through a refit neither skips a row nor meets one twice.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from itembank.db.bulk import look_up
from itembank.db.tables import HasTables, store_table
from raters.analysis.rating_set import sitting_keys
from raters.engine.grouping import rank_within
from raters.models import Rater
from raters.selectors.estimates import ROWS_A_SITTING

SLOTS_EACH = 1000  # room in a key for a rater's slots


def store_tables(owner: HasTables, tables: Mapping[str, pd.DataFrame]) -> None:
    for name, table in tables.items():
        store_table(owner, name, _keyed(name, table))


def _keyed(name: str, table: pd.DataFrame) -> pd.DataFrame:
    if name == "severity":
        found = look_up(Rater, "code", table["rater"].unique(), ["id"])
        keys = table["rater"].map({code: pk * SLOTS_EACH for code, (pk,) in found.items()}) + table["slot"]
        return table.assign(key=keys).sort_values("key")
    if name in ROWS_A_SITTING:
        table = table.assign(key=sitting_keys(table)).sort_values("key", kind="stable")
        return table.assign(key=table["key"] * ROWS_A_SITTING[name] + rank_within(table["key"].to_numpy()))
    return table.assign(key=np.arange(len(table)) + 1)
