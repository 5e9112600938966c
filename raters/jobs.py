"""Each job's key is an assessment's primary key. The quick fit's counter is the one that stamps ratings."""

from datetime import timedelta
from functools import partial

from itembank.jobs.kinds import JobKind, Queue

assessment_job = partial(JobKind, subject="raters.Assessment")

QUICK_FIT = assessment_job(
    "quick_fit", "Quick rater fit", Queue.QUICK, "raters.services.fits.quick_fit", timedelta(minutes=10)
)
FULL_FIT = assessment_job(
    "full_fit", "Full rater fit", Queue.FULL, "raters.services.fits.full_fit", timedelta(hours=12)
)
COMPARISON = assessment_job(
    "comparison", "Rater model comparison", Queue.FULL, "raters.services.fits.compare", timedelta(hours=24)
)
# Not on the quick queue, where a slow mail server would hold up the estimates.
ALERT_MAIL = assessment_job(
    "alert_mail", "Alert mail", Queue.PREDICT, "raters.services.alerts.send_mail", timedelta(minutes=5)
)
