import pytest

from calibration.selectors.calibrations import calibrations
from tests.calibration.samples import TRUTH
from tests.delivery.samples import make_bank


@pytest.fixture
def bank(db):
    return make_bank(TRUTH.items)


@pytest.fixture
def recalibrate(run_jobs):
    def run():
        run_jobs("calibration")
        return calibrations().first()

    return run
