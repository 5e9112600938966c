"""The database itself notes changes, so that no way of writing can skip the feed."""

import pgtrigger

from itembank.changes.models import Kind


def feed(kind: Kind, select: str, *, updates: bool = True) -> list[pgtrigger.Trigger]:
    """For a model's `Meta.triggers`. `select` gives a key and an assessment's slug from the written rows, `changed`."""
    note = f"""
        INSERT INTO changes_change (kind, key, assessment, changed_at)
        SELECT DISTINCT '{kind}', key::text, assessment, now() FROM ({select}) AS records (key, assessment) ORDER BY 2
        ON CONFLICT (kind, key) DO UPDATE SET position = NULL, changed_at = excluded.changed_at;
        RETURN NULL;
    """
    operations = {"insert": pgtrigger.Insert} | ({"update": pgtrigger.Update} if updates else {})
    return [
        pgtrigger.Trigger(
            name=f"feed_{name}",
            level=pgtrigger.Statement,
            when=pgtrigger.After,
            operation=operation,
            referencing=pgtrigger.Referencing(new="changed"),
            func=note,
        )
        for name, operation in operations.items()
    ]
