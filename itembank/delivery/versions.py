"""Which version of an item a row of a file or batch is about."""

import numpy as np
import pandas as pd
from django.db.models import Func, IntegerField

from itembank.errors import InputError
from itembank.items.models import ItemVersion

COLUMNS = ["item", "version", "version_id", "item_id", "max_score", "options"]


def find_versions(rows: pd.DataFrame, source: str | None, *, newest: bool = False) -> pd.DataFrame:
    """`version_id`, `item_id`, `max_score` and the count of `options` for rows with `row`, `item` and maybe `version`.

    A row need not name the version (0) where the item has only one, or if `newest` says to take the last.
    """
    item, codes = pd.factorize(rows["item"])
    submitted = ItemVersion.objects.filter(item__code__in=codes.tolist(), submitted_at__isnull=False)
    options = Func("options", function="cardinality", output_field=IntegerField())
    found = submitted.order_by("number").values_list("item__code", "number", "pk", "item_id", "max_score", options)
    known = pd.DataFrame(list(found), columns=COLUMNS)
    unnamed = known.drop_duplicates("item", keep="last" if newest else False).assign(version=0)
    choices = pd.concat([known, unnamed], ignore_index=True)

    number = rows["version"].to_numpy(np.int64) if "version" in rows else np.zeros(len(rows), np.int64)
    offered = choices["version"].to_numpy(np.int64) * len(codes) + pd.Index(codes.tolist()).get_indexer(choices["item"])
    place = pd.Index(offered).get_indexer(number * len(codes) + item)
    for at in np.flatnonzero(place < 0)[:1]:
        code = codes[item[at]]
        if code not in set(known["item"]):
            others = len(codes) - known["item"].nunique() - 1
            message = f"The bank has no submitted item “{code}”" + (
                f", nor {others:,} more named here." if others else "."
            )
        elif number[at]:
            message = f"Item {code} has no submitted version {number[at]}."
        else:
            message = f"Item {code} has several versions. Say which one is meant, or choose the newest for all."
        raise InputError(message, source=source, row=int(rows["row"].iloc[at]), field="item")
    return pd.DataFrame(choices[COLUMNS[2:]].to_numpy(np.int64)[place], rows.index, COLUMNS[2:])
