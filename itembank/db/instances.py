"""Saving many model instances at once. Compiling `bulk_create`'s SQL takes longer than running it."""

import json
from collections.abc import Sequence

from django.db import connection
from django.db.models import JSONField, Model

from itembank.db.bulk import copy_rows


def reserve_ids(rows: Sequence[Model]) -> None:
    """Give unsaved rows their ids now, so that rows which point at each other are each written once."""
    if unsaved := [row for row in rows if row.pk is None]:
        with connection.cursor() as cursor:
            query = "SELECT nextval(pg_get_serial_sequence(%s, 'id')) FROM generate_series(1, %s)"
            cursor.execute(query, [unsaved[0]._meta.db_table, len(unsaved)])
            for row, (pk,) in zip(unsaved, cursor.fetchall(), strict=True):
                row.pk = pk


def save_all(rows: Sequence[Model], update_fields: Sequence[str] = ()) -> None:
    """Insert the new rows whole, and write `update_fields` of the others."""
    if not rows:
        return
    model = type(rows[0])
    new, stored = [row for row in rows if row._state.adding], [row for row in rows if not row._state.adding]
    if stored:
        # An upsert is linear in the rows, where `bulk_update` builds a CASE for each column.
        model._default_manager.bulk_create(
            stored, batch_size=1000, update_conflicts=True, unique_fields=["pk"], update_fields=update_fields
        )
    if new:
        reserve_ids(new)
        fields = [field for field in model._meta.concrete_fields if not field.generated]
        encoders = [(field, json.dumps if isinstance(field, JSONField) else lambda value: value) for field in fields]
        values = ([encode(field.pre_save(row, True)) for field, encode in encoders] for row in new)
        copy_rows(model, [field.name for field in fields], values)
    for row in new:
        row._state.adding, row._state.db = False, connection.alias
