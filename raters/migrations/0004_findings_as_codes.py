"""Turns the cautions of stored fits into findings, so that the names in them are data which an erasure can find."""

from typing import Any

from django.db import migrations

UNUSED_ANCHORS = "Anchors with no ratings"


def finding(caution: str, anchors: list[dict[str, Any]]) -> dict[str, Any]:
    if not caution.startswith(UNUSED_ANCHORS):
        return {"code": "as_written", "text": caution}
    listed = caution.partition(": ")[2]
    named = [
        {"facet": anchor["facet"], "name": anchor["name"]}
        for anchor in anchors
        if any(f"{anchor['facet']} {anchor['name']}{end}" in f"{listed}\n" for end in (", ", " and ", ".\n"))
    ]
    return {"code": "unused_anchors", "anchors": named}


def convert(apps: Any, schema_editor: Any) -> None:
    for fit in apps.get_model("raters", "Fit").objects.filter(summary__has_key="cautions").iterator():
        limitations = [finding(caution, fit.settings["anchors"]) for caution in fit.summary.pop("cautions")]
        fit.summary |= {"limitations": limitations, "oddities": []}
        fit.save(update_fields=["summary"])


class Migration(migrations.Migration):
    dependencies = [("raters", "0003_batch_withdrawals")]

    operations = [migrations.RunPython(convert, migrations.RunPython.noop)]
