from datetime import timedelta

from itembank.jobs.kinds import JobKind, Queue

# The key of routine work. A training's other keys are methods to compare with the one in use.
BANK = "bank"

TRAINING = JobKind(
    "training",
    "Train virtual examinees",
    Queue.TRAIN,
    "calibration.predictions.services.training.run",
    timedelta(hours=24),
)
PREDICTION = JobKind(
    "prediction", "Predict items", Queue.PREDICT, "calibration.predictions.services.predicting.run", timedelta(hours=12)
)
