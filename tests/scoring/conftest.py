import pytest

from itembank.accounts.roles import Role
from raters.scoring.services import assigning
from tests.raters.samples import make_assessment


@pytest.fixture
def essay(db):
    assigning.random.seed(1)
    return make_assessment()


@pytest.fixture
def lead(client_for):
    return client_for(Role.SCORING_LEAD)
