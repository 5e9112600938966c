"""Making a fit's results the ones that pages and the API show."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now

from itembank.jobs.ledger import request
from raters.analysis.tabulation import Analysis
from raters.jobs import TALLY
from raters.models import Assessment, Fit, TablePart
from raters.reporting.sentences import worded_alerts
from raters.selectors.progress import stored_ratings
from raters.services.alerts import update_alerts
from raters.services.estimates import store_tables

FULL_FITS_KEPT = 5
READING_TIME = timedelta(minutes=1)  # for which a replaced quick fit stays, as a page may be halfway through it


@transaction.atomic
def publish(*, assessment: Assessment, counter: int, settings: dict[str, Any], analysis: Analysis) -> Fit | None:
    """Nothing is published if its tier has something as new. A fit that did not converge gives way to another try."""
    summary = analysis.summary
    same_tier = assessment.fits.filter(tier=summary["tier"])
    same_tier.filter(counter=counter, converged=False, kept=False).delete()
    if same_tier.filter(counter__gte=counter).exists():
        return None
    _prune(assessment, summary["tier"])
    fit = Fit.objects.create(
        assessment=assessment,
        counter=counter,
        tier=summary["tier"],
        model=summary["model"],
        ratings=stored_ratings(assessment, counter),
        converged=summary.get("converged"),
        settings=settings,
        summary=summary,
    )
    store_tables(fit, {name: table for name, table in analysis.tables.items() if name != "alerts"})
    if fit.tier == Fit.Tier.QUICK:
        update_alerts(assessment=assessment, found=worded_alerts(analysis.tables["alerts"]))
        request(TALLY, assessment.pk)  # scoring operations look for discrepant ratings
    return fit


@transaction.atomic
def withdraw_estimates(*, assessment: Assessment) -> None:
    """For when no rating with a score is left. A fit that was released stays with its release."""
    assessment.fits.filter(kept=False).delete()
    assessment.alerts.standing().update(cleared_at=Now())
    request(TALLY, assessment.pk)


def _prune(assessment: Assessment, tier: str) -> None:
    """Old quick fits go altogether. Old full fits keep their row, with its settings and diagnostics."""
    fits = assessment.fits.filter(tier=tier, kept=False).newest_first()
    if tier == Fit.Tier.FULL:
        TablePart.objects.filter(fit__in=fits[FULL_FITS_KEPT - 1 :]).delete()
    else:
        newest = list(fits.values_list("pk", flat=True)[:10])
        fits.filter(Q(published_at__lt=Now() - READING_TIME) | ~Q(pk__in=newest)).exclude(pk__in=newest[:1]).delete()
