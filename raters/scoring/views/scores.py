"""One examinee's score: as released, as it stands now, and correcting a rating behind it."""

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from itembank.accounts.roles import Role, SignedInRequest
from itembank.delivery.models import Examinee
from itembank.web.forms import errors_shown_on
from raters.models import Assessment, Rating
from raters.reporting.sections import Context
from raters.scoring.forms.scores import CorrectionForm
from raters.scoring.models import Plan, Referral
from raters.scoring.models.plans import ReportedScore
from raters.scoring.selectors.conditions import REASONS
from raters.scoring.selectors.explanations import explain, released_sheet
from raters.scoring.selectors.plans import plan_of
from raters.scoring.selectors.sittings import Sitting
from raters.scoring.services.corrections import correct_rating, latest_version
from raters.scoring.services.tallying import catch_up
from raters.scoring.views import scoring_leads_only
from raters.scoring.views.releases import about_release, release_numbered
from raters.selectors.ratings import monitored_raters
from raters.views import leads_only


@leads_only
def trace(request: SignedInRequest, slug: str, number: int, score_id: int) -> HttpResponse:
    release = release_numbered(slug, number)
    score = get_object_or_404(release.scores.select_related("examinee"), pk=score_id)
    ratings = release.assessment.ratings.filter(examinee=score.examinee, attempt=score.attempt)
    seen = ratings.filter(counter__lte=release.fit.counter).select_related("rater").order_by("pk")
    since = ratings.filter(counter__gt=release.fit.counter)
    releases = score.examinee.scores.filter(release__assessment=release.assessment_id, attempt=score.attempt)
    context = {
        "score": score,
        "why": REASONS.get(score.condition),
        "explanation": explain(released_sheet(score), seen, adjusted=score.adjusted),
        "changed_since": since.exclude(
            rater__code__in=monitored_raters(release.assessment), adjudication=False
        ).exists(),
        "in_releases": releases.select_related("release").order_by("release__number"),
        "may_act": request.user.has_role(Role.SCORING_LEAD),
    }
    return render(request, "scoring/trace.html", about_release(release) | context)


@leads_only
def examinee(request: SignedInRequest, slug: str, examinee_id: int) -> HttpResponse:
    assessment, who = get_object_or_404(Assessment, slug=slug), get_object_or_404(Examinee, pk=examinee_id)
    if not (ratings := list(assessment.ratings.filter(examinee=who).select_related("rater").order_by("pk"))):
        raise Http404
    catch_up(assessment=assessment)
    plan, attempts = plan_of(assessment), sorted({rating.attempt for rating in ratings})
    context = {
        "assessment": assessment,
        "examinee": who,
        "plan": plan,
        "sittings": [_as_it_stands(plan, who, [each for each in ratings if each.attempt == n]) for n in attempts],
        "may_act": request.user.has_role(Role.SCORING_LEAD),
    }
    return render(request, "scoring/examinee.html", context)


def _as_it_stands(plan: Plan, who: Examinee, ratings: list[Rating]) -> Context:
    attempt = ratings[0].attempt
    sitting = Sitting(plan, who.pk, attempt)
    result, scripts = sitting.result(sitting.given), who.scripts.filter(assessment=plan.pk, attempt=attempt)
    adjusted = sitting.linked and plan.reported_score != ReportedScore.RAW
    released = who.scores.filter(release__assessment=plan.pk, attempt=attempt).select_related("release")
    return {
        "attempt": attempt,
        "result": result,
        "why": REASONS.get(result.condition),
        "unlinked": sitting.estimate is not None and not sitting.linked,
        "benchmark": scripts.filter(benchmark=True).exists() and not scripts.filter(benchmark=False).exists(),
        "provisional": not sitting.basis or sitting.basis.fit.counter < ratings[-1].counter,
        "disputes": Referral.objects.open().disputed().filter(script__in=scripts).select_related("script"),
        "explanation": explain(
            sitting.sheet(sitting.given) if len(sitting.given) else None, ratings, adjusted=adjusted
        ),
        "in_releases": released.order_by("release__number"),
    }


@scoring_leads_only
def correct(request: SignedInRequest, slug: str, rating_id: int) -> HttpResponse:
    ratings = Rating.objects.select_related("assessment", "examinee", "rater")
    rating = get_object_or_404(ratings, assessment__slug=slug, pk=rating_id)
    form = CorrectionForm(request.POST if request.method == "POST" else None, rating=rating)
    if form.is_valid():
        with errors_shown_on(form):
            correct_rating(rating=rating, user=request.user, **form.cleaned_data)
            released = (
                " Released scores stay as they are until you release again." * rating.assessment.releases.exists()
            )
            done = "withdrawn" if form.cleaned_data["score"] is None else "corrected"
            messages.success(request, f"The rating is {done}.{released}")
            return redirect("scoring:examinee", slug, rating.examinee_id)
    if (current := latest_version(rating)) != rating:
        unsaved = " Your change was not saved." * form.is_bound
        messages.warning(
            request, f"That rating has been corrected since you opened it.{unsaved} This is how it stands now."
        )
        return redirect("scoring:correct", slug, current.pk)
    sitting = Sitting(plan_of(rating.assessment), rating.examinee_id, rating.attempt)
    results = [sitting.result_if_corrected(rating, score) for score in form.scores]
    context = {
        "assessment": rating.assessment,
        "rating": rating,
        "form": form,
        "options": list(zip(form["score"], form.scores, results, strict=True)),
    }
    return render(request, "scoring/correct.html", context)
