"""What the drift benchmarks and the engine's tests share: the Hayashi files as engine input."""

from pathlib import Path

import numpy as np

from raters.engine import Ratings

SHARED = Path(__file__).parents[2] / "shared"


def hayashi(name: str = "hayashi_all16", folder: Path = SHARED / "data") -> Ratings:
    """Raters and days keep their order, so the paper's rater 11 has index 10."""
    table = np.loadtxt(folder / "raters" / f"{name}.csv", delimiter=",", skiprows=1, dtype=int)
    examinee, rater, slot, category = (np.unique(column, return_inverse=True)[1] for column in table.T)
    return Ratings(
        examinee=examinee,
        rater=rater,
        item=np.zeros_like(rater),
        slot=slot,
        category=category,
        scales=(np.arange(1.0, 6),),
    )
