from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("predictions", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="predictor",
            name="context_encoder",
            field=models.TextField(blank=True, default=""),
        ),
    ]
