from datetime import timedelta

from itembank.items.jobs import PREDICTION
from itembank.jobs.kinds import JobKind, Queue

# Its key is `BANK` for routine work, or else a method to compare with the one in use.
TRAINING = JobKind("training", "Train virtual examinees", Queue.TRAIN, timedelta(hours=24))

TRAINING.handled_by("calibration.predictions.services.training.run")
PREDICTION.handled_by("calibration.predictions.services.predicting.run")
