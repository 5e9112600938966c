"""Each job's key is an assessment's primary key. The quick fit's counter is the one that stamps ratings."""

from datetime import timedelta

from itembank.jobs.kinds import JobKind, Queue

QUICK_FIT = JobKind("quick_fit", "Quick rater fit", Queue.QUICK, "raters.refitting.quick_fit", timedelta(minutes=10))
FULL_FIT = JobKind("full_fit", "Full rater fit", Queue.FULL, "raters.refitting.full_fit", timedelta(hours=12))
COMPARISON = JobKind(
    "comparison", "Rater model comparison", Queue.FULL, "raters.refitting.compare", timedelta(hours=24)
)
# Not on the quick queue, where a slow mail server would hold up the estimates.
ALERT_MAIL = JobKind("alert_mail", "Alert mail", Queue.PREDICT, "raters.alerting.send_mail", timedelta(minutes=5))
