from django.db import migrations, models

DECISIONS = ("approval", "equivalence", "keycorrection")

RENAMES = [
    *(migrations.RenameField(model, "stamp", "counter") for model in (*DECISIONS, "score")),
    *(
        migrations.AlterField(model, "counter", models.BigIntegerField(db_column="stamp"))
        for model in (*DECISIONS, "score")
    ),
    *(migrations.AlterModelOptions(model, {"ordering": ["-counter"]}) for model in DECISIONS),
    migrations.RenameField("score", "approval_stamp", "approval_counter"),
    migrations.AlterField(
        "score",
        "approval_counter",
        models.BigIntegerField(
            db_column="approval_stamp", help_text="Of the newest approval when the session finished."
        ),
    ),
    migrations.RemoveConstraint("score", "score_once_a_stamp"),
    migrations.AddConstraint(
        "score", models.UniqueConstraint(fields=("session", "counter"), name="score_once_a_stamp")
    ),
]


class Migration(migrations.Migration):
    dependencies = [("calibration", "0001_initial")]

    # Only Python's names change, so the database is left alone.
    operations = [migrations.SeparateDatabaseAndState(state_operations=RENAMES)]
