from typing import Any

from django import forms

from itembank.web.forms import SourceField
from raters.files import ReadingOptions
from raters.models import Assessment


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


class UploadForm(forms.Form):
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
    missing = forms.CharField(
        label="Codes for no score",
        required=False,
        max_length=200,
        help_text="Separated by commas. Blank, NA, and codes off the scale such as 99 and -1 are known already.",
    )
    examinee = forms.CharField(label="Examinee column", required=False, max_length=200)
    rater = forms.CharField(label="Rater column", required=False, max_length=200)
    score = forms.CharField(label="Score column", required=False, max_length=200)
    time = forms.CharField(label="Time column", required=False, max_length=200)
    ignore = forms.CharField(
        label="Columns to leave out", required=False, max_length=2000, help_text="Separated by commas."
    )

    def options(self) -> ReadingOptions:
        given: dict[str, Any] = self.cleaned_data

        def listed(name: str) -> list[str]:
            return [part.strip() for part in given[name].split(",") if part.strip()]

        columns = {role: given[role] for role in ("examinee", "rater", "score", "time") if given[role]}
        return ReadingOptions(
            columns=columns, missing=listed("missing"), ignore=listed("ignore"), day_first=given["dates"]
        )
