"""Requesting a training, and retrying failed jobs."""

from calibration.predictions.jobs import TRAINING
from calibration.virtual.settings import METHODS
from itembank.errors import InputError
from itembank.items.jobs import PREDICTION
from itembank.jobs import ledger
from itembank.jobs.kinds import BANK
from itembank.jobs.models import Job

# The baseline reads the key's letter, so its predictions would change with the options' order.
TRAINABLE = [method for method in METHODS if method != "baseline"]


def check_method(method: str) -> None:
    if method not in TRAINABLE:
        raise InputError(f"There is no method “{method[:40]}”. Choose one of {', '.join(TRAINABLE)}.")


def request_training(*, method: str) -> None:
    """Train a method on the bank as it stands. It comes into use if it is no worse than the present one."""
    check_method(method)
    ledger.request(TRAINING, method)


def retry_failed() -> None:
    for job in Job.objects.filter(kind__in=[TRAINING.name, PREDICTION.name], key=BANK, failures__gt=0):
        ledger.retry(job_id=job.pk)
