"""A blueprint to try on the demo's items."""

from itembank.items.assembly.models import Blueprint, SubjectRange
from itembank.items.models import Subject

_LENGTH = 20


def load() -> None:
    blueprint, is_new = Blueprint.objects.get_or_create(name="Demo test", defaults={"length": _LENGTH})
    if is_new:
        subjects = Subject.objects.filter(parent=None)
        SubjectRange.objects.bulk_create(
            SubjectRange(blueprint=blueprint, subject=subject, most=_LENGTH // 2) for subject in subjects
        )
