from typing import Any

from django import forms

from itembank import limits
from itembank.tables.table import clean_id


class CodeField(forms.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=limits.ID_LENGTH, **options)

    def to_python(self, value: Any) -> str:
        return clean_id(super().to_python(value) or "")


def focus_on_error(form: forms.Form) -> None:
    """The browser then scrolls to a refused form, wherever on the page it is."""
    if form.errors:
        name = next((name for name in form.fields if name in form.errors), next(iter(form.fields)))
        form.fields[name].widget.attrs["autofocus"] = True
