from itembank.delivery.jobs import CALIBRATION

CALIBRATION.handled_by("calibration.services.recalibration.recalibrate")
