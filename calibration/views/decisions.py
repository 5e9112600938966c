"""Approving, importing and linking parameters."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from calibration.forms import ParameterImportForm
from calibration.irt.parameter_files import read_parameters
from calibration.models import Calibration
from calibration.reporting.flags import labelled_flags
from calibration.selectors.calibrations import (
    RECOMMENDED,
    RECOMMENDED_RESPONSES,
    approval_obstacle,
    proposed_changes,
)
from calibration.services import approval
from calibration.views.calibrations import psychometricians_only
from itembank.accounts.roles import SignedInRequest
from itembank.web.forms import errors_shown_on
from itembank.web.paging import paginate

CHANGES_A_PAGE = 500


@psychometricians_only
def approve(request: SignedInRequest, calibration_id: int) -> HttpResponse:
    calibration = get_object_or_404(Calibration, pk=calibration_id)
    changes = proposed_changes(calibration)
    recommended = changes.filter(RECOMMENDED).values_list("version", flat=True)
    if request.method == "POST":
        ticked = set(request.POST.getlist("version"))
        chosen = [pk for pk in changes.values_list("version", flat=True) if str(pk) in ticked]
        done = approval.approve(
            calibration=calibration,
            version_ids=recommended if "recommended" in request.POST else chosen,
            user=request.user,
        )
        messages.success(request, f"Approved the parameters of {len(done.changes):,} items.")
        return redirect("calibration:newest")
    page = paginate(request, changes.prefetch_related("version__item"), CHANGES_A_PAGE)
    context = {
        "calibration": calibration,
        "impact": calibration.summary["impact"],
        "obstacle": approval_obstacle(calibration),
        "page": page,
        "changes": [
            (each, labelled_flags(each.record), None if each.b_before is None else each.record["b"] - each.b_before)
            for each in page
        ],
        "recommended": recommended.count(),
        "enough": RECOMMENDED_RESPONSES,
    }
    return render(request, "calibration/approve.html", context)


@require_POST
@psychometricians_only
def assume_equivalent(request: SignedInRequest, calibration_id: int) -> HttpResponse:
    calibration = get_object_or_404(Calibration, pk=calibration_id)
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
