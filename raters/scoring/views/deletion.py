from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from itembank.accounts.roles import Role, SignedInRequest, require_role
from itembank.web.forms import errors_shown_on
from raters.models import Assessment
from raters.scoring.forms.deletion import DeletionForm
from raters.scoring.services.deletion import contents_of, delete_assessment, fingerprint


@require_role(Role.SCORING_LEAD)
def delete(request: SignedInRequest, slug: str) -> HttpResponse:
    form = DeletionForm(request.POST if request.method == "POST" else None)
    if form.is_valid() and not Assessment.objects.filter(slug=slug).exists():
        messages.info(request, f"“{slug}” has been deleted already.")
        return redirect("raters:list")
    assessment = get_object_or_404(Assessment, slug=slug)
    if form.is_valid():
        with errors_shown_on(form):
            delete_assessment(assessment=assessment, user=request.user, seen=form.cleaned_data["seen"])
            messages.success(request, f"Deleted “{assessment}”.")
            return redirect("raters:list")
    context: dict[str, object] = {"assessment": assessment, "form": form}
    if not assessment.releases.exists():
        context |= {"seen": fingerprint(assessment), "contents": contents_of(assessment)}
    return render(request, "scoring/delete.html", context)
