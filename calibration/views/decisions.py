"""Approving, importing and linking parameters."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from calibration import approval
from calibration.figures import labelled_flags
from calibration.forms import ParameterImportForm
from calibration.parameter_files import read_parameters
from calibration.selectors import calibrations
from calibration.views.calibrations import psychometricians_only
from itembank.accounts.roles import SignedInRequest
from itembank.web.forms import errors_shown_on

# Keeps a form within the server's limit on fields. The rest come up with the next calibration.
MOST_LISTED = 900


@psychometricians_only
def approve(request: SignedInRequest, calibration_id: int) -> HttpResponse:
    calibration = get_object_or_404(calibrations(), pk=calibration_id)
    changes = approval.proposed_changes(calibration)
    recommended = [change.estimate.version_id for change in changes if change.recommended]
    if request.method == "POST":
        ticked = set(request.POST.getlist("version"))
        chosen = [change.estimate.version_id for change in changes if str(change.estimate.version_id) in ticked]
        done = approval.approve(
            calibration=calibration,
            version_ids=recommended if "recommended" in request.POST else chosen,
            user=request.user,
        )
        messages.success(request, f"Approved the parameters of {len(done.changes):,} items.")
        return redirect("calibration:newest")
    context = {
        "calibration": calibration,
        "impact": calibration.summary["impact"],
        "obstacle": approval.obstacle(calibration),
        "changes": [
            (change, change.estimate.record, labelled_flags(change.estimate.record)) for change in changes[:MOST_LISTED]
        ],
        "proposed": len(changes),
        "recommended": len(recommended),
        "enough": approval.RECOMMENDED_RESPONSES,
    }
    return render(request, "calibration/approve.html", context)


@require_POST
@psychometricians_only
def assume_equivalent(request: SignedInRequest, calibration_id: int) -> HttpResponse:
    calibration = get_object_or_404(calibrations(), pk=calibration_id)
    approval.assume_equivalent_groups(calibration=calibration, reason=request.POST.get("reason", ""), user=request.user)
    messages.success(request, "Recorded the assumption. The next calibration joins these forms.")
    return redirect("calibration:newest")


@psychometricians_only
def import_parameters(request: SignedInRequest) -> HttpResponse:
    form = ParameterImportForm(request.POST, request.FILES) if request.method == "POST" else ParameterImportForm()
    if form.is_valid():
        with errors_shown_on(form):
            file = read_parameters(form.cleaned_data["source"], scaling=form.cleaned_data["scaling"])
            approval.import_parameters(
                file=file, user=request.user, newest_versions=form.cleaned_data["newest_versions"]
            )
            messages.success(
                request, " ".join([f"Approved the parameters of {len(file.parameters):,} items.", *file.notes])
            )
            return redirect("calibration:newest")
    return render(request, "calibration/import.html", {"form": form})
