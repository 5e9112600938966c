"""Ruby readings become searchable, and the words of an item's own fields are told apart from the rest."""

from typing import Any

import django.contrib.postgres.search
from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import Q

# Entries must match the queries of the running code.
from itembank.items.formats.html.plain import ruby_readings
from itembank.items.selectors.search import search_vectors


def index_again(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    ruby = (Q(**{f"current__{part}__icontains": "<rt"}) for part in ("stem", "options", "passage__body"))
    items: Any = apps.get_model("items", "Item").objects.filter(Q(~Q(fields={}), *ruby, _connector=Q.OR))
    for item in items.select_related("current__passage").iterator():
        version, passage = item.current, item.current.passage
        texts = [item.code, version.title, version.stem_text, *version.option_texts, *item.tags]
        texts += [passage.code, passage.title, passage.text] if passage else []
        texts += ruby_readings(" ".join([version.stem, *version.options, passage.body if passage else ""]))
        words, open_words = search_vectors(texts, item.fields)
        apps.get_model("items", "SearchEntry").objects.filter(item=item).update(words=words, open_words=open_words)


class Migration(migrations.Migration):
    dependencies = [("items", "0003_back_in_service")]

    operations = [
        migrations.AddField(
            model_name="searchentry",
            name="open_words",
            field=django.contrib.postgres.search.SearchVectorField(
                help_text="Without the programme's own fields, where it has any.", null=True
            ),
        ),
        migrations.RunPython(index_again, migrations.RunPython.noop),
    ]
