from django import forms

from raters.scoring.models.releases import NOTE_LENGTH
from raters.scoring.rules.grading import GRADE_LENGTH, MOST_CUTS


class CutForm(forms.Form):
    grade = forms.CharField(max_length=GRADE_LENGTH, required=False)
    score = forms.FloatField(label="From a score of", required=False)

    def clean(self) -> None:
        if not self.errors and bool(self.cleaned_data["grade"]) != (self.cleaned_data["score"] is not None):
            raise forms.ValidationError("Give both a grade and its least score, or neither.")


CutFormSet = forms.formset_factory(CutForm, extra=3, max_num=MOST_CUTS, validate_max=True)


class LowestGradeForm(forms.Form):
    lowest_grade = forms.CharField(label="Grade below every cut", max_length=GRADE_LENGTH)


class ReleaseForm(forms.Form):
    note = forms.CharField(label="Note (optional)", max_length=NOTE_LENGTH, required=False)
    sure = forms.BooleanField(label="I have read this page. Released scores can never be changed.")
    fit = forms.IntegerField(widget=forms.HiddenInput)
    grading = forms.CharField(widget=forms.HiddenInput)
    afresh = forms.BooleanField(required=False, widget=forms.HiddenInput)
