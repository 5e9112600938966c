from django.db import migrations, models

RENAMES = [
    migrations.RenameField("batch", "stamp", "counter"),
    migrations.AlterField("batch", "counter", models.BigIntegerField(db_column="stamp", unique=True)),
    migrations.RenameField("response", "stamp", "counter"),
    migrations.AlterField("response", "counter", models.BigIntegerField(db_column="stamp")),
]


class Migration(migrations.Migration):
    dependencies = [("delivery", "0002_erased_ids")]

    # Only Python's names change, so the database is left alone.
    operations = [migrations.SeparateDatabaseAndState(state_operations=RENAMES)]
