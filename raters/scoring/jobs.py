"""Asked for with each quick fit. Its key is an assessment's primary key."""

from datetime import timedelta

from itembank.jobs.kinds import JobKind, Queue

TALLY = JobKind("tally", "Tally of scripts", Queue.QUICK, "raters.scoring.tallying.run", timedelta(minutes=10))
