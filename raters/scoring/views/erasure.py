from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from itembank.accounts.roles import Role, SignedInRequest, require_role
from itembank.web.forms import errors_shown_on
from raters.scoring.forms.erasure import ErasureForm
from raters.scoring.selectors.reach import reach_of
from raters.scoring.services.erasure import erase_examinee, find_examinee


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
                return redirect("scoring:erase")
    scripts = reach and reach.examinee.scripts.exclude(length=None).count()
    return render(request, "scoring/erase.html", {"form": form, "reach": reach, "scripts": scripts})
