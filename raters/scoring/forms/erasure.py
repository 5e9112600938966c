from django import forms

from raters.scoring.forms.fields import CodeField


class ErasureForm(forms.Form):
    code = CodeField(label="Examinee's id")
