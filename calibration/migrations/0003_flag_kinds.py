"""Flags were stored with their sentences, and counted by their labels. Keep their kinds alone."""

from django.db import migrations

RECORDS = "UPDATE calibration_estimate SET record = jsonb_set(record, '{flags}', to_jsonb(flags)) WHERE flags <> '{}'"
SUMMARIES = """
    UPDATE calibration_calibration calibration SET summary = jsonb_set(summary, '{flags}', (
        SELECT coalesce(jsonb_object_agg(kind, items), '{}') FROM (
            SELECT kind, count(*) AS items FROM calibration_estimate, unnest(flags) kind
            WHERE calibration_id = calibration.id GROUP BY kind
        ) counted
    ))
"""


class Migration(migrations.Migration):
    dependencies = [("calibration", "0002_counters")]

    operations = [migrations.RunSQL([RECORDS, SUMMARIES])]
