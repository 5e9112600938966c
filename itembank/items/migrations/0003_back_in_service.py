"""Items that an edit took out of service get their live version back, and retired ones a status to return to."""

from typing import Any

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import Q

from itembank.items.selectors.search import search_vector  # entries must match the queries of the running code

LIVE = ("approved", "pretest", "operational")
STAGES = ("predicted", "pretest", "approved")


def last_live(item: Any) -> tuple[int, str] | None:
    """The version and status in use, unless a person took it out. A restored item had to be reviewed again."""
    live = None
    for action, number in item.events.order_by("pk").values_list("action", "version_number"):
        if action in LIVE:
            live = number, action
        elif action == "restored" or (action == "changes_requested" and live and live[0] == number):
            live = None
    return live


def current_and_status(item: Any) -> tuple[Any, str]:
    if live := last_live(item):
        return item.versions.get(number=live[0]), live[1]
    version = item.versions.exclude(submitted_at=None).order_by("number").last() or item.current
    if version.status == "approved":  # and then restored as a draft: it waits for its author, as it did
        version.status = "changes_requested"
        version.save(update_fields=["status"])
    return version, version.status


def describe(apps: Apps, item: Any) -> None:
    """Bring what lists and searches hold of the current version up to date."""
    version, passage = item.current, item.current.passage
    rows = sorted(version.parameters.all(), key=lambda row: STAGES.index(row.stage))
    item.difficulty, item.stage = (rows[-1].b, rows[-1].stage) if rows else (None, "")
    item.flags = sorted({flag for row in rows for flag in row.flags})
    texts = [item.code, version.title, version.stem_text, *version.option_texts, *item.tags, *item.fields.values()]
    texts += [passage.code, passage.title, passage.text] if passage else []
    apps.get_model("items", "SearchEntry").objects.filter(item=item).update(words=search_vector(texts))


def put_back(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    items = apps.get_model("items", "Item").objects.exclude(status__in=LIVE)
    restored = Q(status="draft", current__submitted_at__isnull=False)
    for item in items.filter(Q(current__number__gt=1) | Q(status="retired") | restored).iterator():
        item.current, status = current_and_status(item)
        setattr(item, "status_before" if item.status == "retired" else "status", status)
        if item.current_id != item.newest_id:
            describe(apps, item)
        item.save(update_fields=["current", "status", "status_before", "difficulty", "stage", "flags"])


class Migration(migrations.Migration):
    dependencies = [("items", "0002_live_versions")]

    operations = [migrations.RunPython(put_back, migrations.RunPython.noop)]
