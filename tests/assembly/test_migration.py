from importlib import import_module

import pytest
from django.apps import apps
from django.db import DatabaseError, connection

from itembank.assembly.models import Blueprint, ExamForm, Slot
from itembank.assembly.selectors import slots_of, stale_reasons
from itembank.items.models import Item, Subject
from tests.assembly.samples import make_form

migration = import_module("itembank.assembly.migrations.0002_what_forms_rest_on")


def reasons():
    form = ExamForm.objects.get()
    return stale_reasons(form, slots_of(form))


def test_stored_drafts_can_be_published_unless_their_blueprint_visibly_changed(bank):
    blueprint = make_form().blueprint
    blueprint.subjects.create(subject=Subject.objects.get(path="Maths"), least=1)
    migration.keep_rules(apps, None)
    assert reasons() == []
    Blueprint.objects.update(length=5)
    migration.keep_rules(apps, None)
    assert reasons() == ["The blueprint has changed."]


def test_published_forms_get_their_filing_and_stay_frozen(bank):
    make_form(published=True)
    Item.objects.update(subject=Subject.objects.get(path="Maths"), tags=["birds"])
    with connection.cursor() as cursor:
        cursor.execute(migration.KEEP_FILING)
    assert list(Slot.objects.order_by().values_list("subject", "tags").distinct()) == [("Maths", ["birds"])]
    with pytest.raises(DatabaseError, match="cannot change"):
        Slot.objects.update(subject="")
