"""Item parameters: written by calibration, read by filters, assembly and scoring."""

from collections.abc import Collection, Iterable, Sequence

from django.db import connection, transaction
from django.db.models import QuerySet

from itembank.items.models import ItemVersion, Parameters, Stage

ESTIMATES = ("model", "a", "b", "c", "steps", "se_a", "se_b", "se_c", "p_correct", "responses", "flags", "source")

# Flags come from every stage: a leak shows in a new calibration while the approved row stays as it was.
_COPY_TO_ITEMS = """
    UPDATE items_item item SET (difficulty, stage, flags) = (
        SELECT (array_agg(b ORDER BY array_position(%(stages)s::text[], stage::text) DESC))[1],
               coalesce((array_agg(stage ORDER BY array_position(%(stages)s::text[], stage::text) DESC))[1], ''),
               coalesce(array_agg(DISTINCT flag) FILTER (WHERE flag IS NOT NULL), '{}')
        FROM items_parameters LEFT JOIN LATERAL unnest(flags) flag ON true
        WHERE version_id = item.current_id
    )
    WHERE current_id = ANY(%(versions)s)
"""


@transaction.atomic
def store_parameters(*, rows: Sequence[Parameters]) -> None:
    """Add or replace each row's (version, stage)."""
    Parameters.objects.bulk_create(
        rows,
        batch_size=2000,
        update_conflicts=True,
        unique_fields=["version", "stage"],
        update_fields=[*ESTIMATES, "updated_at"],
    )
    copy_to_items([row.version_id for row in rows])


@transaction.atomic
def remove_parameters(*, version_ids: Collection[int], stages: Collection[str] = tuple(Stage.values)) -> None:
    Parameters.objects.filter(version__in=version_ids, stage__in=stages).delete()
    copy_to_items(version_ids)


def copy_to_items(version_ids: Collection[int]) -> None:
    """Bring the difficulty and flags that lists show up to date, where these versions are current."""
    with connection.cursor() as cursor:
        cursor.execute(_COPY_TO_ITEMS, {"stages": Stage.values, "versions": list(version_ids)})


def best_parameters(version_ids: Iterable[int] | QuerySet[ItemVersion]) -> dict[int, Parameters]:
    """Each version's parameters from its latest stage. Never score with these: some are predictions."""
    rows = Parameters.objects.filter(version__in=version_ids)
    return {row.version_id: row for row in sorted(rows, key=lambda row: Stage.values.index(row.stage))}
