from typing import Any

import django.contrib.postgres.fields
from django.db import migrations, models

# How an item was filed at publication is not on record, so forms keep the filing that they show now.
KEEP_FILING = """
    SET CONSTRAINTS ALL IMMEDIATE;
    ALTER TABLE assembly_slot DISABLE TRIGGER USER;
    UPDATE assembly_slot slot SET subject = coalesce(filed.path, ''), tags = item.tags, fields = item.fields
    FROM items_itemversion version
    JOIN items_item item ON item.id = version.item_id
    LEFT JOIN items_subject filed ON filed.id = item.subject_id
    WHERE version.id = slot.version_id;
    ALTER TABLE assembly_slot ENABLE TRIGGER USER;
"""


def keep_rules(apps: Any, schema_editor: Any) -> None:
    """A draft shows the length and target that it was assembled for. The rest is taken as the blueprint stands."""
    for form in apps.get_model("assembly", "ExamForm").objects.filter(published_at=None):
        blueprint = form.blueprint
        form.rules = {
            "length": form.slots.exclude(use="pretest").count(),
            "target": form.target,
            "tolerance": blueprint.tolerance,
            "passage_items": [blueprint.passage_least, blueprint.passage_most],
            "anchors": list(blueprint.anchors.order_by("pk").values_list("pk", flat=True)),
            "subjects": list(blueprint.subjects.order_by("subject_id").values_list("subject", "least", "most")),
            "bands": list(blueprint.bands.order_by("lower").values_list("count", "lower", "upper")),
        }
        form.save(update_fields=["rules"])


class Migration(migrations.Migration):
    dependencies = [
        ("assembly", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="examform",
            name="allows_leaked",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="examform",
            name="rules",
            field=models.JSONField(blank=True, default=dict),
        ),
        migrations.AddField(
            model_name="slot",
            name="fields",
            field=models.JSONField(blank=True, default=dict),
        ),
        migrations.AddField(
            model_name="slot",
            name="subject",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="slot",
            name="tags",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), blank=True, default=list, size=None
            ),
        ),
        migrations.RunSQL(KEEP_FILING, migrations.RunSQL.noop),
        migrations.RunPython(keep_rules, migrations.RunPython.noop),
    ]
