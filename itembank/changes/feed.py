from django.db import connection, transaction
from django.db.models import QuerySet

from itembank.changes.models import Change

LOCK = 4203

# A sequence never goes back, as the highest position would whenever its record changed again.
PLACE = """
    UPDATE changes_change SET position = nextval(pg_get_serial_sequence('changes_change', 'id'))
    WHERE id IN (SELECT id FROM changes_change WHERE position IS NULL FOR NO KEY UPDATE SKIP LOCKED)
"""


def changes_since(position: int) -> QuerySet[Change]:
    """Readers take turns to number what has committed, so nothing ever appears behind a position once given out."""
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(%s)", [LOCK])
        cursor.execute(PLACE)
    return Change.objects.filter(position__gt=position).order_by("position")
