"""Acting on an alert, and adjudication."""

import math

from django.contrib import messages
from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from itembank.accounts.roles import SignedInRequest
from itembank.errors import InputError
from itembank.web.forms import errors_shown_on
from itembank.web.paging import paginate
from raters.estimates import read_table, stored_analysis
from raters.models import Alert, Assessment, Rating
from raters.scoring import marking
from raters.scoring.forms.marking import MarksForm, SendBackForm
from raters.scoring.models import Referral
from raters.scoring.panel import set_paused
from raters.scoring.plans import plan_of, scales_of
from raters.scoring.referring import MOST_AT_ONCE, USUAL_SHARE, send_back, sent_back
from raters.scoring.rules.readings import SCRIPT, WITHDRAWN
from raters.scoring.views import scoring_leads_only
from raters.scoring.views.screen import reading_matter
from raters.selectors import newest_fit
from raters.views.alerts import with_plots


def sending_back(assessment: Assessment, alert: Alert | None, scripts: float) -> dict[str, object]:
    """What `scoring/_send_back.html` shows. It suggests a tenth of the `scripts` concerned."""
    sent = sent_back(assessment, alert).aggregate(total=Count("pk"), waiting=Count("pk", filter=Q(closed_at=None)))
    suggested = min(max(math.ceil(USUAL_SHARE * scripts) - sent["total"], 1), MOST_AT_ONCE)
    return {"sent": sent, "send_back": SendBackForm(initial={"count": suggested, "already": sent["total"]})}


@require_POST
@scoring_leads_only
def send(request: SignedInRequest, slug: str, alert_id: int | None = None) -> HttpResponse:
    assessment = get_object_or_404(Assessment, slug=slug)
    alert = None if alert_id is None else get_object_or_404(assessment.alerts, pk=alert_id)
    form = SendBackForm(request.POST)
    if not form.is_valid():
        raise InputError(f"Send back from 1 to {MOST_AT_ONCE:,} scripts at a time.")
    added = send_back(assessment=assessment, total=form.total(), alert=alert, user=request.user)
    messages.success(request, f"Sent back {added:,} script{'s' * (added != 1)}.")
    return redirect("scoring:alert", slug, alert.pk) if alert else redirect("scoring:release", slug)


@scoring_leads_only
def alert(request: SignedInRequest, slug: str, alert_id: int) -> HttpResponse:
    found = get_object_or_404(Alert.objects.select_related("assessment", "rater"), assessment__slug=slug, pk=alert_id)
    assessment = found.assessment
    if request.method == "POST" and found.rater:
        set_paused(assessment=assessment, rater=found.rater, paused="pause" in request.POST, user=request.user)
        return redirect("scoring:alert", slug, found.pk)
    fit = newest_fit(assessment)
    criteria = read_table(fit, "items")["criterion"].nunique() if fit else 1
    context = {
        "assessment": assessment,
        "alert": found,
        "plot": fit and not found.cleared_at and with_plots(stored_analysis(fit), [found])[0]["plot"],
        "plan": plan_of(assessment),
        "member": assessment.members.filter(rater=found.rater_id).first(),
        **sending_back(assessment, found, found.ratings / criteria),
    }
    return render(request, "scoring/alert.html", context)


@scoring_leads_only
def referrals(request: SignedInRequest, slug: str) -> HttpResponse:
    assessment = get_object_or_404(Assessment, slug=slug)
    waiting, doubtful = Referral.objects.open().filter(assessment=assessment), request.GET.get("show") == "sent-back"
    page = paginate(request, (waiting.sent_back() if doubtful else waiting.disputed()).order_by("pk").values("pk"))
    shown = Referral.objects.filter(pk__in=[row["pk"] for row in page]).select_related("script__examinee")
    context = {"assessment": assessment, "doubtful": doubtful, "page": page, "referrals": shown.order_by("pk")}
    return render(request, "scoring/referrals.html", context)


def _to_adjudicate(slug: str) -> QuerySet[Referral]:
    return Referral.objects.disputed().filter(assessment__slug=slug).exclude(script__length=None).order_by("pk")


@scoring_leads_only
@never_cache
def adjudicate(request: SignedInRequest, slug: str, referral_id: int) -> HttpResponse:
    referral = get_object_or_404(_to_adjudicate(slug).select_related("assessment", "script"), pk=referral_id)
    if referral.closed_at:
        messages.info(request, "That script no longer needs adjudication.")
        return redirect("scoring:referrals", slug)
    task = marking.task_of(referral.script)
    form = MarksForm(request.POST if request.method == "POST" else None, scales=scales_of(task))
    ratings = referral.script.ratings().current().exclude(condition=WITHDRAWN).select_related("rater").order_by("pk")
    if form.is_valid():
        with errors_shown_on(form):
            withdraw = {each.rater_id for each in ratings if str(each.rater_id) in request.POST.getlist("withdraw")}
            marking.adjudicate(referral=referral, marks=form.marks(), withdraw=withdraw, user=request.user)
            own = Rating.objects.filter(
                rater__user=request.user, **{name: OuterRef(f"script__{name}") for name in ("assessment", *SCRIPT)}
            )
            if following := _to_adjudicate(slug).filter(~Exists(own), closed_at=None).first():
                return redirect("scoring:adjudicate", slug, following.pk)
            return redirect("scoring:referrals", slug)
    readings = {rating.rater: [each for each in ratings if each.rater == rating.rater] for rating in ratings}
    context = {"assessment": referral.assessment, "referral": referral, "form": form, "readings": readings}
    return render(request, "scoring/adjudicate.html", context | reading_matter(referral.script, task))
