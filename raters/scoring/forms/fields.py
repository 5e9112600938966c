from typing import Any

from django import forms

from itembank import limits
from itembank.tables.table import clean_id


class CodeField(forms.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=limits.ID_LENGTH, **options)

    def to_python(self, value: Any) -> str:
        return clean_id(super().to_python(value) or "")
