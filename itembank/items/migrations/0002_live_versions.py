"""An item gets a live version apart from its newest, and each version its own status."""

import django.db.models.deletion
import pgtrigger.compiler
import pgtrigger.migrations
from django.conf import settings
from django.db import migrations, models

# It runs while the feed's triggers are off, since it is no news. Checks are immediate, so that tables can be altered.
FILL = """
    SET CONSTRAINTS ALL IMMEDIATE;
    UPDATE items_item SET newest_id = current_id;
    UPDATE items_itemversion SET status = 'submitted' WHERE submitted_at IS NOT NULL;
    UPDATE items_itemversion version
    SET status = CASE WHEN last IN ('submitted', 'changes_requested') THEN last ELSE 'approved' END,
        approved_at = accepted_at
    FROM (
        SELECT item_id, version_number, (array_agg(action ORDER BY id DESC))[1] AS last,
               min(at) FILTER (WHERE action IN ('approved', 'pretest', 'operational')) AS accepted_at
        FROM items_event WHERE action IN ('submitted', 'changes_requested', 'approved', 'pretest', 'operational')
        GROUP BY 1, 2
    ) review
    WHERE (review.item_id, review.version_number) = (version.item_id, version.number) AND submitted_at IS NOT NULL;
    UPDATE items_itemversion SET status = 'approved', approved_at = coalesce(approved_at, submitted_at)
    WHERE id IN (SELECT current_id FROM items_item WHERE status IN ('approved', 'pretest', 'operational'))
      AND (status <> 'approved' OR approved_at IS NULL);
"""


class Migration(migrations.Migration):
    dependencies = [
        ("items", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        pgtrigger.migrations.RemoveTrigger(
            model_name="event",
            name="only_added",
        ),
        pgtrigger.migrations.RemoveTrigger(
            model_name="item",
            name="feed_insert",
        ),
        pgtrigger.migrations.RemoveTrigger(
            model_name="item",
            name="feed_update",
        ),
        pgtrigger.migrations.RemoveTrigger(
            model_name="passage",
            name="frozen_once_submitted",
        ),
        migrations.RemoveIndex(
            model_name="item",
            name="item_queue",
        ),
        migrations.RemoveField(
            model_name="itemversion",
            name="status_before",
        ),
        migrations.RemoveField(
            model_name="passage",
            name="revision",
        ),
        migrations.AddField(
            model_name="item",
            name="newest",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="newest_of",
                to="items.itemversion",
            ),
        ),
        migrations.AddField(
            model_name="item",
            name="status_before",
            field=models.CharField(
                blank=True,
                choices=[
                    ("draft", "Draft"),
                    ("submitted", "Submitted"),
                    ("changes_requested", "Changes requested"),
                    ("approved", "Approved"),
                    ("pretest", "Pre-test"),
                    ("operational", "Operational"),
                    ("retired", "Retired"),
                ],
                max_length=20,
                verbose_name="status before retiring",
            ),
        ),
        migrations.AddField(
            model_name="itemversion",
            name="approved_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="itemversion",
            name="status",
            field=models.CharField(
                choices=[
                    ("draft", "Draft"),
                    ("submitted", "Submitted"),
                    ("changes_requested", "Changes requested"),
                    ("approved", "Approved"),
                    ("withdrawn", "Withdrawn"),
                ],
                default="draft",
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="event",
            name="action",
            field=models.CharField(
                choices=[
                    ("created", "created the item"),
                    ("imported", "imported the item"),
                    ("edited", "edited the item"),
                    ("passage", "rewrote the passage"),
                    ("filed", "changed the filing"),
                    ("discarded", "discarded the draft"),
                    ("submitted", "submitted the item"),
                    ("withdrawn", "withdrew the new version"),
                    ("assigned", "chose the reviewer"),
                    ("commented", "commented"),
                    ("changes_requested", "requested changes"),
                    ("approved", "approved the item"),
                    ("pretest", "sent the item to pre-test"),
                    ("operational", "made the item operational"),
                    ("retired", "retired the item"),
                    ("restored", "restored the item"),
                    ("shared", "changed the sharing"),
                    ("enemies", "changed the enemy items"),
                    ("key_corrected", "corrected the key"),
                    ("cosmetic", "recorded a cosmetic change"),
                ],
                max_length=20,
            ),
        ),
        migrations.AddIndex(
            model_name="itemversion",
            index=models.Index(condition=models.Q(("status", "submitted")), fields=["id"], name="version_queue"),
        ),
        migrations.RunSQL(FILL, migrations.RunSQL.noop),
        pgtrigger.migrations.AddTrigger(
            model_name="event",
            trigger=pgtrigger.compiler.Trigger(
                name="never_changed",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="5ed49ada1fae81ca5e9de5f875bb08bb27035937",
                    operation="UPDATE",
                    pgid="pgtrigger_never_changed_9ad8b",
                    table="items_event",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="event",
            trigger=pgtrigger.compiler.Trigger(
                name="kept_once_submitted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n                    IF EXISTS (SELECT FROM items_itemversion WHERE item_id = OLD.item_id AND submitted_at IS NOT NULL)\n                    THEN RAISE EXCEPTION 'The history of a submitted item cannot be deleted'; END IF;\n                    RETURN OLD;\n                ",
                    hash="7f0d7cf89ead4b12f1e2ff91ad10da3232bc26ae",
                    operation="DELETE",
                    pgid="pgtrigger_kept_once_submitted_a19c7",
                    table="items_event",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="item",
            trigger=pgtrigger.compiler.Trigger(
                name="feed_insert",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n        INSERT INTO changes_change (kind, key, assessment, changed_at)\n        SELECT DISTINCT 'item', key::text, assessment, now() FROM (SELECT code, '' FROM changed WHERE 'draft' NOT IN (status, status_before)) AS records (key, assessment) ORDER BY 2\n        ON CONFLICT (kind, key) DO UPDATE SET position = NULL, changed_at = excluded.changed_at;\n        RETURN NULL;\n    ",
                    hash="2069940d45590a38c68867147f1c15bc1a957d27",
                    level="STATEMENT",
                    operation="INSERT",
                    pgid="pgtrigger_feed_insert_264c6",
                    referencing="REFERENCING NEW TABLE AS changed ",
                    table="items_item",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="item",
            trigger=pgtrigger.compiler.Trigger(
                name="feed_update",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n        INSERT INTO changes_change (kind, key, assessment, changed_at)\n        SELECT DISTINCT 'item', key::text, assessment, now() FROM (SELECT code, '' FROM changed WHERE 'draft' NOT IN (status, status_before)) AS records (key, assessment) ORDER BY 2\n        ON CONFLICT (kind, key) DO UPDATE SET position = NULL, changed_at = excluded.changed_at;\n        RETURN NULL;\n    ",
                    hash="67bd3324aee289257f0c5cf485935de3e616c785",
                    level="STATEMENT",
                    operation="UPDATE",
                    pgid="pgtrigger_feed_update_7a4ba",
                    referencing="REFERENCING NEW TABLE AS changed ",
                    table="items_item",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="item",
            trigger=pgtrigger.compiler.Trigger(
                name="live_is_approved",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n                    IF EXISTS (\n                        SELECT FROM changed WHERE status IN ('approved', 'pretest', 'operational')\n                        AND (SELECT approved_at FROM items_itemversion WHERE id = changed.current_id) IS NULL\n                    ) THEN RAISE EXCEPTION 'A version that was never approved cannot be live'; END IF;\n                    RETURN NULL;\n                ",
                    hash="63848138565175096903d77498cff236a1bfaa85",
                    level="STATEMENT",
                    operation="UPDATE",
                    pgid="pgtrigger_live_is_approved_c0b29",
                    referencing="REFERENCING NEW TABLE AS changed ",
                    table="items_item",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="passage",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."body" IS DISTINCT FROM (NEW."body") OR OLD."code" IS DISTINCT FROM (NEW."code") OR OLD."text" IS DISTINCT FROM (NEW."text") OR OLD."title" IS DISTINCT FROM (NEW."title"))',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="389bc2b42de9a04214a3cf8e4f973f21b7869b7e",
                    operation="UPDATE",
                    pgid="pgtrigger_frozen_e9fe1",
                    table="items_passage",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="itemversion",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("status__in", ["draft", "submitted", "changes_requested", "approved", "withdrawn"])
                ),
                name="version_status_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="itemversion",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("approved_at", None), ("status", "draft"), ("submitted_at", None)),
                    models.Q(models.Q(("status", "draft"), _negated=True), ("submitted_at__isnull", False)),
                    _connector="OR",
                ),
                name="draft_until_submitted",
            ),
        ),
    ]
