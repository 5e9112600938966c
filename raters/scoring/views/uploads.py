"""Adding a file of scripts after a preview, and withdrawing it."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from itembank.accounts.roles import SignedInRequest
from itembank.counts import counted
from raters.models import Assessment
from raters.scoring.forms.marking import ScriptsForm
from raters.scoring.models import Assignment, ScriptUpload
from raters.scoring.selectors.uploads import withdrawable_scripts
from raters.scoring.services.imports import import_scripts, withdraw_scripts
from raters.scoring.views import scoring_leads_only


def add_scripts(request: SignedInRequest, assessment: Assessment, form: ScriptsForm) -> HttpResponse:
    with form.rolled_back_if_preview():
        done = import_scripts(assessment=assessment, source=form.cleaned_data["file"], user=request.user)
    if form.wants_preview:
        notes = [f"The texts are in the column “{done.column}”.", *done.notes]
        context = {"assessment": assessment, "form": form, "noun": "script", "counts": done.counts, "notes": notes}
        return render(request, "raters/preview.html", context)
    messages.success(request, done.report())
    return redirect("scoring:overview", assessment.slug)


@scoring_leads_only
def withdraw(request: SignedInRequest, slug: str, upload_id: int) -> HttpResponse:
    upload = get_object_or_404(ScriptUpload, assessment__slug=slug, pk=upload_id)
    if request.method == "POST":
        messages.success(request, f"Withdrew {counted(withdraw_scripts(upload=upload, user=request.user), 'script')}.")
        return redirect("scoring:overview", slug)
    going = withdrawable_scripts(upload)
    context = {
        "assessment": upload.assessment,
        "upload": upload,
        "going": (count := going.count()),
        "staying": upload.scripts.count() - count,
        "open": Assignment.objects.filter(script__in=going, state=Assignment.State.OPEN).count(),
    }
    return render(request, "scoring/withdraw_scripts.html", context)
