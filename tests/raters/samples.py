"""Small made-up ratings, and the real files where they are at hand."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from itembank.tables import Source
from raters.files import ReadingOptions, current_ratings, read_ratings

REAL = Path(__file__).parents[3] / "shared" / "data" / "raters"


def real_file(name):
    if not (REAL / name).exists():
        pytest.skip(f"../shared/data/raters/{name} is absent")
    return REAL / name


def crossed(scores=(1, 2, 3, 4, 5), examinees=40, raters=3):
    """Every rater marks every examinee, and every score is used."""
    count = examinees * raters
    return pd.DataFrame(
        {
            "examinee": np.repeat([f"e{n}" for n in range(examinees)], raters),
            "rater": [f"r{n}" for n in range(raters)] * examinees,
            "score": np.random.default_rng(0).permutation(np.resize(np.array(scores, dtype=object), count)),
        }
    )


def source_of(content):
    text = content if isinstance(content, str) else content.to_csv(index=False)
    return Source("ratings.csv", text.encode())


def read(content, **options):
    return current_ratings(read_ratings(source_of(content), ReadingOptions(**options)))


def rows(ratings, columns=("examinee", "rater", "score")):
    frame = getattr(ratings, "frame", ratings)
    return sorted(frame[list(columns)].itertuples(index=False, name=None))
