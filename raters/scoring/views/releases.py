"""Cut scores, the look before a release, and released scores."""

from typing import Any

import pandas as pd
from django.contrib import messages
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from itembank.accounts.roles import Role, SignedInRequest
from itembank.errors import InputError
from itembank.jobs.ledger import job_for
from itembank.tables.table import clean_id
from itembank.web.downloads import table_download
from itembank.web.forms import errors_shown_on
from itembank.web.paging import paginate
from raters import sections
from raters.estimates import read_table, with_examinee_codes
from raters.jobs import FULL_FIT
from raters.models import Assessment, Fit
from raters.scoring import releasing
from raters.scoring.figures import crossing_plot
from raters.scoring.forms.releases import CutFormSet, LowestGradeForm, ReleaseForm
from raters.scoring.models import Plan, Release
from raters.scoring.outcomes import obstacle, scores_from, summarise_scores
from raters.scoring.plans import change_plan, plan_of
from raters.scoring.tallying import catch_up
from raters.scoring.views import scoring_leads_only
from raters.scoring.views.referrals import sending_back
from raters.selectors import newest_fit, releasable_fit
from raters.views import leads_only

SCORES_A_PAGE = 100


@leads_only
def preview(request: SignedInRequest, slug: str) -> HttpResponse:
    """With no releasable fit, it shows the newest estimates, and reloads itself when there is one."""
    assessment = get_object_or_404(Assessment, slug=slug)
    ready = releasable_fit(assessment)
    context: dict[str, Any] = {
        "assessment": assessment,
        "obstacle": "" if ready else obstacle(assessment),
        "job": job_for(FULL_FIT.name, assessment.pk),
    }
    if request.htmx:
        return (
            HttpResponse(headers={"HX-Refresh": "true"}) if ready else render(request, "scoring/_waiting.html", context)
        )
    plan, fit = plan_of(assessment), ready or newest_fit(assessment)
    releases = list(assessment.releases.select_related("released_by").order_by("-number"))
    context |= {"plan": plan, "fit": fit, "releases": releases, "may_act": request.user.has_role(Role.SCORING_LEAD)}
    if ready:
        catch_up(assessment=assessment)
        context["form"] = ReleaseForm(initial={"fit": ready.pk, "grading": plan.grading.fingerprint})
        context["released"] = releases and releases[0].fit_id == ready.pk and releases[0].grading == plan.grading
    if fit and len(scores := scores_from(plan, fit)):
        context |= _outcome(request, plan, fit, scores) | sending_back(assessment, None, len(scores))
    return render(request, "scoring/preview.html", context)


def _outcome(request: SignedInRequest, plan: Plan, fit: Fit, scores: pd.DataFrame) -> dict[str, Any]:
    lists = {
        "crossing": scores["level"] != scores["raw_level"],
        "unadjusted": ~scores["adjusted"] & scores["score"].notna(),
        "ungraded": scores["condition"] != "",
    }
    show = request.GET.get("show", "") if request.GET.get("show") in lists else "crossing"
    listed = scores[lists[show]]
    most_moved = (-(listed["score"] - listed["raw_mean"]).abs().fillna(0)).to_numpy().argsort(kind="stable")
    page = paginate(request, range(len(listed)))
    rows = sections.records(with_examinee_codes(listed.iloc[most_moved[list(page)]]))
    grades = [*plan.grading.grades, ""]
    return {
        "summary": summarise_scores(plan, fit, scores),
        "plot": scores["score"].notna().any() and crossing_plot(scores, plan.grading),
        "show": show,
        "page": page,
        "rows": [row | {"grade": grades[row["level"]], "raw_grade": grades[row["raw_level"]]} for row in rows],
    }


@scoring_leads_only
def cuts(request: SignedInRequest, slug: str) -> HttpResponse:
    assessment = get_object_or_404(Assessment, slug=slug)
    plan, data = plan_of(assessment), request.POST if request.method == "POST" else None
    rows, form = CutFormSet(data, initial=plan.cuts), LowestGradeForm(data, initial=vars(plan))
    if rows.is_valid() and form.is_valid():
        with errors_shown_on(form):
            given = [row for row in rows.cleaned_data if row.get("grade")]
            change_plan(assessment=assessment, cuts=given, **form.cleaned_data)
            return redirect("scoring:release", slug)
    return render(request, "scoring/cuts.html", {"assessment": assessment, "rows": rows, "form": form})


@require_POST
@scoring_leads_only
def release(request: SignedInRequest, slug: str) -> HttpResponse:
    assessment, form = get_object_or_404(Assessment, slug=slug), ReleaseForm(request.POST)
    if not form.is_valid():
        raise InputError("Nothing was released. Go back, tick the box and try again.")
    given = form.cleaned_data
    made, _ = releasing.release_scores(
        assessment=assessment, fit_id=given["fit"], grading=given["grading"], note=given["note"], user=request.user
    )
    messages.success(request, f"Released {made.examinees:,} scores.")
    return redirect(made)


def _release(slug: str, number: int) -> Release:
    releases = Release.objects.select_related("assessment", "fit", "released_by")
    return get_object_or_404(releases, assessment__slug=slug, number=number)


def _about(shown: Release) -> dict[str, Any]:
    return {"assessment": shown.assessment, "release": shown, "latest": releasing.latest_release(shown.assessment)}


@leads_only
def released(request: SignedInRequest, slug: str, number: int) -> HttpResponse:
    shown, after = _release(slug, number), request.GET.get("after", "")
    scores = shown.scores.select_related("examinee").order_by("pk")
    if code := clean_id(request.GET.get("q", "")):
        scores = scores.filter(examinee__code=code)
    elif after.isdecimal():
        scores = scores.filter(pk__gt=int(after[:18]))
    rows = list(scores[: SCORES_A_PAGE + 1])
    context = {"scores": rows[:SCORES_A_PAGE], "more": len(rows) > SCORES_A_PAGE, "summary": shown.summary}
    return render(request, "scoring/released.html", _about(shown) | context)


@leads_only
def trace(request: SignedInRequest, slug: str, number: int, score_id: int) -> HttpResponse:
    shown = _release(slug, number)
    score = get_object_or_404(shown.scores.select_related("examinee"), pk=score_id)
    raters = read_table(shown.fit, "raters")
    severity = dict(zip(raters["rater"], raters["severity"], strict=True))
    ratings = releasing.ratings_behind(shown, score.examinee_id, score.attempt)
    history = score.examinee.scores.filter(release__assessment=shown.assessment_id, attempt=score.attempt)
    context = {
        "score": score,
        "ratings": [(rating, severity.get(rating.rater.code)) for rating in ratings],
        "history": history.select_related("release").order_by("release__number"),
    }
    return render(request, "scoring/trace.html", _about(shown) | context)


@leads_only
def download(request: SignedInRequest, slug: str, number: int, ending: str) -> FileResponse:
    if ending not in ("csv", "xlsx"):
        raise Http404
    return table_download(f"{slug}-release-{number}.{ending}", releasing.export_scores(release=_release(slug, number)))
