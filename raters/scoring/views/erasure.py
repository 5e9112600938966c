from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from itembank.accounts.roles import Role, SignedInRequest, require_role
from itembank.web.forms import errors_shown_on
from raters.scoring.erasing import erase_examinee, find_examinee
from raters.scoring.forms.erasure import ErasureForm


@require_role(Role.ADMINISTRATOR)
def erase(request: SignedInRequest) -> HttpResponse:
    """Two steps, both posted, so that the id gets into no address or access log."""
    form, examinee = ErasureForm(request.POST if request.method == "POST" else None), None
    if form.is_valid():
        with errors_shown_on(form):
            if "sure" in request.POST:
                messages.success(request, erase_examinee(code=form.cleaned_data["code"], user=request.user).report())
                return redirect("scoring:erase")
            examinee = find_examinee(form.cleaned_data["code"])
    scripts = examinee and examinee.scripts.exclude(length=None).count()
    return render(request, "scoring/erase.html", {"form": form, "examinee": examinee, "scripts": scripts})
