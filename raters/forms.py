from typing import Any

from django import forms

from itembank.web.forms import CommaSeparatedField, SourceField
from itembank.web.previews import CarriedFileForm
from raters.analysis.rating_set import REASON_LENGTH
from raters.files import ReadingOptions
from raters.models import Assessment
from raters.services.imports.files import Approval


class AssessmentForm(forms.ModelForm[Assessment]):
    class Meta:
        model = Assessment
        fields = (
            "name",
            "slug",
            "min_score",
            "max_score",
            "score_step",
            "time_zone",
            "slot_rule",
            "slot_size",
            "model",
        )


class WithdrawalForm(forms.Form):
    reason = forms.CharField(max_length=REASON_LENGTH)
    seen = forms.CharField(widget=forms.HiddenInput)


class UploadForm(CarriedFileForm):
    file = SourceField(
        help_text="CSV or XLSX, with a row for each rating or a column for each rater or criterion; or a FACETS "
        "specification with its data inside."
    )
    dates = forms.TypedChoiceField(
        label="Dates such as 03/04/2026",
        choices={"": "Work it out from the file", "day": "Day first", "month": "Month first"},
        coerce=lambda first: first == "day",
        empty_value=None,
        required=False,
    )
    missing = CommaSeparatedField(
        label="Codes for no score",
        required=False,
        max_length=200,
        help_text="Separated by commas. Blank, NA, and codes off the scale such as 99 and -1 are known already.",
    )
    examinee = forms.CharField(label="Examinee column", required=False, max_length=200)
    rater = forms.CharField(label="Rater column", required=False, max_length=200)
    score = forms.CharField(label="Score column", required=False, max_length=200)
    time = forms.CharField(label="Time column", required=False, max_length=200)
    ignore = CommaSeparatedField(
        label="Columns to leave out", required=False, max_length=2000, help_text="Separated by commas."
    )

    seen = forms.CharField(required=False)
    reason = forms.CharField(required=False, max_length=REASON_LENGTH)
    undo = forms.BooleanField(required=False, label="Undo these corrections too, and go back to the file's marks")

    def reading_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in ("dates", "missing", "examinee", "rater", "score", "time", "ignore")]

    def approval(self) -> Approval | None:
        given = self.cleaned_data
        return Approval(given["reason"], given["undo"], given["seen"]) if given["seen"] else None

    def options(self) -> ReadingOptions:
        given: dict[str, Any] = self.cleaned_data
        columns = {role: given[role] for role in ("examinee", "rater", "score", "time") if given[role]}
        return ReadingOptions(
            columns=columns, missing=given["missing"], ignore=given["ignore"], day_first=given["dates"]
        )
