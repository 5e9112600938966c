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
from itembank.bulk import read_frame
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
    def column(name: str, absent: object) -> list[Any]:
        return (
            frame[name].astype(object).where(frame[name].notna(), None).tolist()
            if name in frame
            else [absent] * len(frame)
        )

    times = (
        frame["rated_at"].dt.tz_convert("UTC").dt.to_pydatetime().tolist()
        if "rated_at" in frame
        else [None] * len(frame)
    )
    # A row with several scores has one id, which its column's name tells apart.
    suffixes = ("/" + frame["column"].astype(str)).tolist() if frame["column"].nunique() > 1 else [""] * len(frame)
    seen: Counter[str] = Counter()
    rows = zip(
        column("id", ""),
        column("supersedes", ""),
        suffixes,
        frame.index.tolist(),
        column("reason", ""),
        *(column(name, "") for name in ("examinee", "rater", "score")),
        times,
        *(column(name, "") for name in ("task", "criterion", "attempt", "condition", "slot")),
        strict=True,
    )
    for own_id, supersedes, suffix, row, reason, *content in rows:
        if own_id:
            id_ = own_id + suffix
        else:
            # Made from who rated what and when, but not the score: a file with a score changed is a conflict.
            occasion = hashlib.blake2b(
                repr((*content[:2], *content[3:7], content[8])).encode(), digest_size=12
            ).hexdigest()
            seen[occasion] += 1
            id_ = f"{occasion}-{seen[occasion]}"
        yield NewRating(id_, *content, supersedes + suffix if supersedes else None, reason, row)  # type: ignore[call-arg]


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
    frame = read_frame(ratings, columns | dict.fromkeys(("slot", "condition", "supersedes", "reason"), "str"))
    frame["seconds"] = times_from(frame["seconds"], assessment.time_zone)
    names = {"external_id": "id", "examinee_code": "examinee", "rater_code": "rater", "seconds": "rated_at"}
    return frame.rename(columns=names)
