"""Ratings files into and out of an assessment."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd
from django.db import connection, transaction
from django.db.models import F

from itembank.accounts.models import User
from itembank.bulk import ids_by_code, read_frame
from itembank.delivery.models import Examinee
from itembank.errors import InputError
from itembank.tables import Source
from raters.assessments import change_assessment, create_assessment
from raters.files import ReadingOptions, read_ratings
from raters.files.facets_data import Companion
from raters.loading import seconds_of, times_from
from raters.models import Assessment
from raters.rating_set import Item, RatingSet
from raters.scales import Scale
from raters.storing import NewRating, Stored, store_ratings


class Imported(NamedTuple):
    assessment: Assessment
    counts: Stored
    notes: list[str]


@transaction.atomic
def import_ratings(
    *, source: Source, slug: str, options: ReadingOptions, user: User | None, companion: Companion | None = None
) -> Imported:
    """An assessment that does not exist yet is made with the file's scales. Importing a file again adds nothing."""
    assessment = Assessment.objects.filter(slug=slug).first()
    if assessment:
        scales = {f"{each.task}/{each.criterion}": each.scale for each in assessment.scales.all()}
        options = replace(options, scales={**scales, "": assessment.scale}, zone=assessment.time_zone)
    ratings = read_ratings(source, options, companion)
    notes = ratings.notes
    if not assessment:
        if not re.fullmatch(r"[-\w]{1,100}", slug, re.ASCII):
            raise InputError("An assessment's slug has up to 100 letters, digits, hyphens and underscores.")
        assessment = _assessment_for(ratings, slug, options.zone)
        notes.append(f"Made the assessment “{slug}”, with scores from {assessment.scale}.")
    # Locked before any examinee is made, in the order that other writers keep.
    assessment.refresh_from_db(from_queryset=Assessment.objects.select_for_update(no_key=True))
    counts = store_ratings(batches={assessment: list(_new_ratings(ratings.frame))}, user=user, source=source.name)
    stored_anchors = {(row["facet"], row["name"]): row for row in assessment.anchors.values("facet", "name", "value")}
    anchors = stored_anchors | {anchor[:2]: anchor._asdict() for anchor in ratings.anchors}
    if (_set_groups(ratings.frame) and not counts.stored) or anchors != stored_anchors:
        change_assessment(assessment=assessment, anchors=list(anchors.values()))
    return Imported(assessment, counts, notes)


def _assessment_for(ratings: RatingSet, slug: str, zone: str) -> Assessment:
    def fields(scale: Scale) -> dict[str, Any]:
        return {"min_score": scale.lowest, "max_score": scale.highest, "score_step": scale.step}

    ((usual, _),) = Counter(ratings.scales.values()).most_common(1)
    own = [
        item._asdict() | fields(scale)
        for item, scale in ratings.scales.items()
        if scale != usual and item != Item("", "")
    ]
    return create_assessment(slug=slug, name=slug, time_zone=zone, scales=own, **fields(usual))[0]


def _new_ratings(frame: pd.DataFrame) -> Iterator[NewRating]:
    def column(name: str) -> list[Any]:
        if name == "row":
            return frame.index.tolist()
        if name not in frame:
            return [{"rated_at": None, "adjudication": False}.get(name, "")] * len(frame)
        if name == "rated_at":
            return list(frame[name].dt.tz_convert("UTC").dt.to_pydatetime())
        return frame[name].astype(object).where(frame[name].notna(), None).tolist()

    # A row with several scores has one id, which the column's name tells apart.
    suffixes = ("/" + frame["column"].astype(str)).tolist() if frame["column"].nunique() > 1 else [""] * len(frame)
    keys = ids_by_code(Examinee, frame["examinee"].cat.categories)
    seen: Counter[str] = Counter()
    for rating, suffix in zip(map(NewRating, *map(column, NewRating._fields)), suffixes, strict=True):
        id_ = rating.id + suffix
        if not rating.id:
            occasion = _occasion(rating, keys[rating.examinee])
            seen[occasion] += 1
            id_ = f"{occasion}-{seen[occasion]}"
        yield rating._replace(id=id_, supersedes=rating.supersedes + suffix if rating.supersedes else None)


def _occasion(rating: NewRating, examinee_key: int) -> str:
    """Who rated what and when.

    Without the score, so that a file with a score changed is a conflict; and without the examinee's code, which
    could be guessed back after erasure.
    """
    parts = (examinee_key, rating.rater, rating.task, rating.criterion, rating.attempt, rating.rated_at, rating.slot)
    return hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=12).hexdigest()


def _set_groups(frame: pd.DataFrame) -> int:
    """How many examinees' groups the file changed."""
    groups = frame.loc[frame["group"] != "", ["examinee", "group"]].drop_duplicates("examinee")
    with connection.cursor() as cursor:
        cursor.execute(
            """UPDATE delivery_examinee AS examinee SET "group" = given.name
               FROM unnest(%s::text[], %s::text[]) AS given (code, name)
               WHERE examinee.code = given.code AND examinee."group" <> given.name""",
            [groups["examinee"].tolist(), groups["group"].tolist()],
        )
        return int(cursor.rowcount)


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
