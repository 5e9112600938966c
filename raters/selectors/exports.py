"""An assessment's ratings as a table."""

import pandas as pd
from django.db.models import F

from itembank.db.bulk import read_frame
from raters.models import Assessment
from raters.selectors.ratings import seconds_of, times_from


def export_ratings(*, assessment: Assessment) -> pd.DataFrame:
    """Every rating, corrected ones too, in columns that `import_ratings` and `itembank drift` read back."""
    ratings = assessment.ratings.order_by("pk").annotate(
        examinee_code=F("examinee__code"),
        group=F("examinee__group"),
        rater_code=F("rater__code"),
        seconds=seconds_of("rated_at"),
    )
    texts = ("external_id", "examinee_code", "group", "rater_code", "task", "criterion")
    columns = dict.fromkeys(texts, "str") | {"attempt": "int64", "score": "float64", "seconds": "float64"}
    columns |= dict.fromkeys(("slot", "condition", "supersedes", "reason", "adjudication"), "str")
    frame = read_frame(ratings, columns)
    frame["adjudication"] = frame["adjudication"].map({"t": "yes", "f": ""})
    frame["seconds"] = times_from(frame["seconds"], assessment.time_zone)
    names = {"external_id": "id", "examinee_code": "examinee", "rater_code": "rater", "seconds": "rated_at"}
    return frame.rename(columns=names)
