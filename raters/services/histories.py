"""A rating with the corrections that followed it, read in bulk."""

from collections.abc import Collection
from typing import NamedTuple

from django.db import connection

from raters.models import Assessment
from raters.services.ratings import NewRating

WITHDRAWN = "withdrawn"

# As in `look_up`, LIMIT and the subselects hold the plan to index probes.
FIND = """
    SELECT wanted, counter, external_id,
        (SELECT code FROM delivery_examinee WHERE id = examinee_id),
        (SELECT code FROM raters_rater WHERE id = rater_id),
        score, rated_at, task, criterion, attempt, condition, slot, supersedes, reason, adjudication
    FROM unnest(%s::text[]) AS wanted, LATERAL (
        SELECT * FROM raters_rating WHERE {key} = wanted AND assessment_id = (SELECT %s) LIMIT 1
    ) AS rating
"""


class Version(NamedTuple):
    rating: NewRating
    counter: int
    by_withdrawal: bool  # the withdrawal of a batch added it

    @property
    def vacant(self) -> bool:
        """Its upload was withdrawn, which frees its id for the next file."""
        return self.by_withdrawal and self.rating.condition == WITHDRAWN


def find_versions(assessment: Assessment, ids: Collection[str], *, key: str = "external_id") -> dict[str, Version]:
    withdrawals = set(assessment.batches.exclude(withdraws=None).values_list("counter", flat=True))
    with connection.cursor() as cursor:
        cursor.execute(FIND.format(key=key), [list(ids), assessment.pk])
        return {row[0]: Version(NewRating(*row[2:]), row[1], row[1] in withdrawals) for row in cursor.fetchall()}


def histories(assessment: Assessment, ids: Collection[str]) -> dict[str, list[Version]]:
    """For each id that is stored, that rating and all that superseded it, the current one last."""
    found = {id_: [version] for id_, version in find_versions(assessment, ids).items()}
    growing = list(found.values())
    while growing:
        later = find_versions(assessment, {each[-1].rating.id for each in growing}, key="supersedes")
        growing = [each for each in growing if each[-1].rating.id in later]
        for history in growing:
            history.append(later[history[-1].rating.id])
    return found
