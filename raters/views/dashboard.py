"""An assessment's dashboards, which redraw themselves as fits land."""

import functools
from collections.abc import Callable
from typing import Any

from django.db.models import Count, Max
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from itembank.accounts.roles import SignedInRequest
from itembank.db.tables import read_rows, read_table
from itembank.jobs.ledger import job_for
from itembank.tables.table import clean_id
from itembank.web.paging import paginate
from raters.analysis.tabulation import Analysis
from raters.jobs import COMPARISON, FULL_FIT, QUICK_FIT
from raters.models import Alert, Assessment, Fit
from raters.models.alerts import NOTE_LENGTH
from raters.reporting import sections
from raters.reporting.sections import Context
from raters.selectors.estimates import rows_about, stored_analysis, with_examinee_codes
from raters.selectors.progress import newest_comparison, newest_fit, releasable_fit, stored_ratings
from raters.services.alerts import acknowledge
from raters.services.assessments import request_fit
from raters.views import leads_only
from raters.views.alerts import ordered, with_plots

ALERTS_ON_OVERVIEW, PLOTS_ON_OVERVIEW = 6, 2
EXAMINEES_A_PAGE = 100
ORDERS = {
    "alerts": ("Alerts first", "urgency", False),
    "harsh": ("Harshest", "severity", False),
    "lenient": ("Most lenient", "severity", True),
    "harsher": ("Grown harsher", "change", False),
    "milder": ("Grown more lenient", "change", True),
    "infit": ("Noisiest", "infit", False),
    "kappa": ("Least agreement", "kappa", True),
    "ratings": ("Most ratings", "ratings", False),
}

Tab = Callable[[SignedInRequest, Fit, Analysis], Context]


def live_page(template: str, **always: Any) -> Callable[[Tab], Callable[..., HttpResponseBase]]:
    """A page of the newest estimates. It asks again every few seconds, and gets 204 until there is something new."""

    def decorate(tab: Tab) -> Callable[..., HttpResponseBase]:
        @leads_only
        @functools.wraps(tab)
        def view(request: SignedInRequest, slug: str) -> HttpResponse:
            assessment = get_object_or_404(Assessment, slug=slug)
            fit = newest_fit(assessment)
            version = _version(assessment)
            if request.htmx and request.headers.get("Shown") == version:
                return HttpResponse(status=204)
            context = {"assessment": assessment, "fit": fit, "version": version, **always, **_status(assessment, fit)}
            if fit:
                analysis = stored_analysis(fit)
                context |= {"summary": analysis.summary, "rater_url": reverse("raters:rater", args=[slug])}
                context |= tab(request, fit, analysis)
            return render(request, f"raters/{template}.html", context)

        return view

    return decorate


def _version(assessment: Assessment) -> str:
    marks = (
        assessment.fits.aggregate(mark=Max("pk")),
        assessment.alerts.aggregate(mark=Count("acknowledged_at")),
        assessment.comparisons.aggregate(mark=Max("counter")),
    )
    return "-".join(str(found["mark"]) for found in marks)


def _status(assessment: Assessment, fit: Fit | None) -> Context:
    jobs = filter(None, (job_for(kind, assessment.pk) for kind in (QUICK_FIT, FULL_FIT, COMPARISON)))
    return {
        "stored": stored_ratings(assessment),
        "waiting": assessment.alerts.waiting().count(),
        "jobs": [job for job in jobs if job.state != "done"],
        "unconverged": fit and assessment.fits.filter(counter__gte=fit.counter, converged=False).exists(),
    }


@leads_only
def status(request: SignedInRequest, slug: str) -> HttpResponse:
    assessment = get_object_or_404(Assessment, slug=slug)
    fit = newest_fit(assessment)
    return render(request, "raters/status.html", {"assessment": assessment, "fit": fit, **_status(assessment, fit)})


@live_page("overview")
def overview(request: SignedInRequest, fit: Fit, analysis: Analysis) -> Context:
    raters = sections.alerted_first(analysis, analysis.tables["raters"])
    page = paginate(request, range(len(raters)), per_page=24)
    waiting = list(ordered(fit.assessment.alerts.waiting())[:ALERTS_ON_OVERVIEW])
    return {
        "page": page,
        "courses": sections.courses(analysis, raters.iloc[list(page)]),
        "first_alerts": with_plots(analysis, waiting[:PLOTS_ON_OVERVIEW]),
        "other_alerts": waiting[PLOTS_ON_OVERVIEW:],
        **sections.overview(analysis),
    }


@live_page("raters", orders=ORDERS)
def raters(request: SignedInRequest, fit: Fit, analysis: Analysis) -> Context:
    table = analysis.tables["raters"]
    table = table[table["rater"].str.contains(clean_id(request.GET.get("q", "")), case=False, regex=False)]
    _, column, rising = ORDERS.get(request.GET.get("order", ""), ORDERS["alerts"])
    table = sections.alerted_first(analysis, table).sort_values(column, ascending=rising, kind="stable")
    page = paginate(request, range(len(table)))
    return {"page": page, "raters": sections.records(table.iloc[list(page)])}


@live_page("rater")
def rater(request: SignedInRequest, fit: Fit, analysis: Analysis) -> Context:
    table, code = analysis.tables["raters"], request.GET.get("rater", "")
    rows = sections.records(sections.alerted_first(analysis, table[table["rater"] == code]))
    if not rows:
        return {}
    alerts = ordered(fit.assessment.alerts.standing().filter(rater__code=code))
    return {"raters": rows, "alerts": alerts, **sections.rater_detail(analysis, rows[0])}


@live_page("alerts")
def alerts(request: SignedInRequest, fit: Fit, analysis: Analysis) -> Context:
    every = fit.assessment.alerts
    page = paginate(request, ordered(every.standing()), per_page=20)
    cleared = every.exclude(cleared_at=None).order_by("-cleared_at")[:20]
    return {"page": page, "alerts": with_plots(analysis, page), "cleared": cleared}


@live_page("scale")
def scale(request: SignedInRequest, fit: Fit, analysis: Analysis) -> Context:
    return sections.scale(analysis)


@live_page("bias")
def bias(request: SignedInRequest, fit: Fit, analysis: Analysis) -> Context:
    return sections.bias(analysis)


@live_page("examinees")
def examinees(request: SignedInRequest, fit: Fit, analysis: Analysis) -> Context:
    context: Context = {}
    if code := clean_id(request.GET.get("q", "")):
        rows = rows_about(fit, "abilities", "examinee", code)
        # Somebody whose marks are all withdrawn, coded or only monitored has a page but no estimate.
        context["unscored"] = (
            fit.assessment.ratings.filter(examinee__code=code).values_list("examinee", flat=True).first()
        )
    elif request.GET.get("show") == "moved":
        rows = read_table(fit, "adjustments")
    else:
        after = request.GET.get("after", "")
        rows = read_rows(
            fit, "abilities", after=int(after[:18]) if after.isdecimal() else 0, limit=EXAMINEES_A_PAGE + 1
        )
        more, rows = len(rows) > EXAMINEES_A_PAGE, rows.head(EXAMINEES_A_PAGE)
        context["after"] = rows["key"].iloc[-1] if more else None
    return context | {"examinees": sections.records(with_examinee_codes(rows.assign(pk=rows["examinee"])))}


@live_page("fits")
def fits(request: SignedInRequest, fit: Fit, analysis: Analysis) -> Context:
    return {
        "compared": newest_comparison(fit.assessment),
        "full_fits": fit.assessment.fits.filter(tier=Fit.Tier.FULL).newest_first()[:10],
        "releasable": releasable_fit(fit.assessment),
    }


@require_POST
@leads_only
def start_fit(request: SignedInRequest, slug: str) -> HttpResponse:
    request_fit(assessment=get_object_or_404(Assessment, slug=slug), compare="compare" in request.POST)
    return redirect("scoring:release" if "release" in request.POST else "raters:fits", slug)


@require_POST
@leads_only
def acknowledge_alert(request: SignedInRequest, slug: str, alert_id: int) -> HttpResponse:
    alert = get_object_or_404(Alert, assessment__slug=slug, pk=alert_id)
    acknowledge(alert=alert, user=request.user, note=request.POST.get("note", "").replace("\0", "")[:NOTE_LENGTH])
    return redirect("raters:alerts", slug)
