from django import forms


class DeletionForm(forms.Form):
    sure = forms.BooleanField(label="I understand that this cannot be undone")
    seen = forms.CharField(widget=forms.HiddenInput)
