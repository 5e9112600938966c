"""A stored calibration as the tables that `itembank calibrate` writes."""

import io

import pandas as pd

from calibration.models import Calibration
from itembank.delivery.models import Session
from itembank.delivery.selectors.responses import session_frame


def item_table(calibration: Calibration) -> pd.DataFrame:
    rows = calibration.estimates.order_by("version__item__code").values_list(
        "version__item__code", "version__number", "flags", "record"
    )
    table = pd.DataFrame(
        [
            record | {"item_id": code, "version": number, "flags": " ".join(flags)}
            for code, number, flags, record in rows
        ]
    )
    first, *rest = calibration.summary["columns"]
    return table[[first, "version", *rest]]


def pack_abilities(table: pd.DataFrame) -> bytes:
    """`examinee` holds session ids, so that no name is kept where erasing cannot reach it."""
    return table.astype({"examinee": int}).set_index("examinee").to_parquet()


def ability_table(calibration: Calibration) -> pd.DataFrame:
    abilities = pd.read_parquet(io.BytesIO(calibration.abilities))
    return session_frame(Session.objects.all())[["examinee", "session", "cohort"]].join(abilities, how="inner")
