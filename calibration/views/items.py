"""One item's review, and the correction of its key."""

from django.contrib import messages
from django.db.models import Count, F, Q
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from calibration.forms import KeyCorrectionForm
from calibration.models import KeyCorrection
from calibration.reporting.figures import item_figures
from calibration.reporting.flags import FLAG_LABELS, labelled_flags
from calibration.selectors.calibrations import newest_estimate
from calibration.selectors.scores import awaiting_rescore, change_table
from calibration.services import corrections
from calibration.views.calibrations import psychometricians_only
from itembank.accounts.roles import SignedInRequest, require_role
from itembank.items.models import ItemVersion
from itembank.items.selectors.access import READERS, manages_bank, visible_versions
from itembank.items.templatetags import item_tags
from itembank.web.downloads import table_download
from itembank.web.forms import errors_shown_on
from itembank.web.paging import paginate

item_tags.FLAG_LABELS.update(FLAG_LABELS)  # so that the bank's lists name flags as these pages do


@require_role(*READERS)
def panel(request: SignedInRequest, version_id: int) -> HttpResponse:
    version = get_object_or_404(visible_versions(request.user), pk=version_id)
    context = {
        "version": version,
        "may_correct": manages_bank(request.user) and not version.is_draft and version.item_type.is_keyed,
        "corrections": version.key_corrections.all(),
    }
    if estimate := newest_estimate(version):
        item = estimate.record | {"flags": labelled_flags(estimate.record), "figures": item_figures(estimate.record)}
        context |= {"item": item, "calibration": estimate.calibration}
    return render(request, "calibration/item_panel.html", context)


@psychometricians_only
def correct_key(request: SignedInRequest, version_id: int) -> HttpResponse:
    version = get_object_or_404(ItemVersion, pk=version_id)
    estimate = newest_estimate(version)
    suggested = estimate and estimate.record["suggested_key"]
    initial = {"key": suggested.split("|") if suggested else version.scoring_key}
    form = KeyCorrectionForm(version, request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        with errors_shown_on(form):
            return redirect(corrections.correct_key(version=version, user=request.user, **form.cleaned_data))
    figures = item_figures(estimate.record)[:2] if estimate else []
    return render(request, "calibration/correct_key.html", {"version": version, "form": form, "figures": figures})


@psychometricians_only
def correction(request: SignedInRequest, correction_id: int) -> HttpResponse:
    found = get_object_or_404(KeyCorrection, pk=correction_id)
    if request.method == "POST":
        rescored = corrections.rescore_with_item(correction=found, user=request.user)
        messages.success(request, f"Rescored {rescored:,} sessions.")
        return redirect(found)
    context = {
        "correction": found,
        "page": paginate(request, found.changes.select_related("session__examinee").order_by("pk")),
        "waiting": awaiting_rescore(found).count(),
        **found.changes.aggregate(
            gained=Count("pk", filter=Q(raw_after__gt=F("raw_before"))),
            lost=Count("pk", filter=Q(raw_after__lt=F("raw_before"))),
            rescored=Count("ability_after"),
        ),
    }
    return render(request, "calibration/correction.html", context)


@psychometricians_only
def correction_csv(request: SignedInRequest, correction_id: int) -> FileResponse:
    return table_download("score_changes.csv", change_table(get_object_or_404(KeyCorrection, pk=correction_id)))
