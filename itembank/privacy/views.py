from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from itembank.accounts.roles import Role, SignedInRequest, require_role
from itembank.privacy.selectors import find_examinee, reach_of
from itembank.privacy.services import erase_examinee
from itembank.web.forms import CodeField, errors_shown_on


class ErasureForm(forms.Form):
    code = CodeField(label="Examinee's id")


@require_role(Role.ADMINISTRATOR)
def erase(request: SignedInRequest) -> HttpResponse:
    """Two steps, both posted, so that the id gets into no address or access log."""
    form, reach = ErasureForm(request.POST if request.method == "POST" else None), None
    if form.is_valid():
        code = form.cleaned_data["code"]
        with errors_shown_on(form):
            reach = reach_of(find_examinee(code))
            if "sure" in request.POST:
                erasure = erase_examinee(code=code, user=request.user, seen=request.POST["sure"] or None)
                messages.success(request, erasure.report())
                return redirect("erase")
    return render(request, "privacy/erase.html", {"form": form, "reach": reach})
