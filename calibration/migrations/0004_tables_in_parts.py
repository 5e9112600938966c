import io
from typing import Any

import django.db.models.deletion
import pandas as pd
from django.db import migrations, models

from itembank.db.tables import store_table


def split_abilities(apps: Any, schema_editor: Any) -> None:
    for calibration in apps.get_model("calibration", "Calibration").objects.iterator(chunk_size=1):
        table = pd.read_parquet(io.BytesIO(calibration.abilities))
        store_table(calibration, "abilities", table.sort_index().reset_index(names="key"))


class Migration(migrations.Migration):
    dependencies = [("calibration", "0003_flag_kinds")]

    operations = [
        migrations.CreateModel(
            name="CalibrationPart",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("table", models.CharField(max_length=30)),
                ("last_key", models.BigIntegerField()),
                ("data", models.BinaryField()),
                (
                    "calibration",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="parts",
                        to="calibration.calibration",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("calibration", "table", "last_key"), name="one_calibration_part_a_key"
                    )
                ]
            },
        ),
        migrations.RunPython(split_abilities),
        migrations.RemoveField("calibration", "abilities"),
    ]
