import pytest

from calibration.models import Calibration
from tests.calibration.samples import TRUTH
from tests.delivery.samples import make_bank


@pytest.fixture
def bank(db):
    return make_bank(TRUTH.items)


@pytest.fixture
def recalibrate(run_jobs):
    def run():
        run_jobs("calibration")
        return Calibration.objects.first()

    return run
