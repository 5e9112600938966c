from datetime import timedelta

from itembank.delivery.models import CALIBRATION_JOB
from itembank.jobs.kinds import JobKind, Queue

JobKind(
    CALIBRATION_JOB[0], "Calibration", Queue.FULL, "calibration.services.recalibration.recalibrate", timedelta(hours=1)
)
