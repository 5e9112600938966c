"""Asked for with each quick fit."""

from datetime import timedelta

from itembank.jobs.kinds import Queue
from raters.jobs import assessment_job

TALLY = assessment_job(
    "tally", "Tally of scripts", Queue.QUICK, "raters.scoring.services.tallying.run", timedelta(minutes=10)
)
