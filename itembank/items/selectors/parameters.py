from collections.abc import Iterable

from django.db.models import QuerySet

from itembank.items.models import ItemVersion, Parameters, Stage


def best_parameters(version_ids: Iterable[int] | QuerySet[ItemVersion]) -> dict[int, Parameters]:
    """Each version's parameters from its latest stage. Never score with these: some are predictions."""
    rows = Parameters.objects.filter(version__in=version_ids)
    return {row.version_id: row for row in sorted(rows, key=lambda row: Stage.values.index(row.stage))}
