from typing import Any

from django import forms

from itembank.accounts.models import User
from itembank.items.formats.catalogue import FORMATS
from itembank.items.models import Status
from itembank.items.selectors.access import manages_bank
from itembank.items.selectors.clashes import OnClash
from itembank.items.services.imports import STATUSES
from itembank.web.forms import SourceField


class UploadForm(forms.Form):
    file = SourceField(help_text="CSV, XLSX, a QTI item or package (1.2, 2.1, 2.2, 3.0), Moodle XML, GIFT or Aiken.")


class ClashForm(forms.Form):
    on_clash = forms.TypedChoiceField(
        label="What should happen to them?",
        choices=OnClash.choices,
        coerce=OnClash,
        empty_value=None,
        required=False,
        widget=forms.RadioSelect,
    )


class CommitForm(forms.Form):
    status = forms.ChoiceField(label="Bring them in as")
    on_clash = forms.TypedChoiceField(choices=OnClash.choices, coerce=OnClash, widget=forms.HiddenInput)

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        allowed = STATUSES if manages_bank(user) else (Status.DRAFT, Status.SUBMITTED)
        self.fields["status"].choices = [(status.value, status.label) for status in allowed]  # type: ignore[attr-defined]


class FormatForm(forms.Form):
    to = forms.TypedChoiceField(
        label="Format", choices=[(name, each.label) for name, each in FORMATS.items()], coerce=FORMATS.__getitem__
    )
