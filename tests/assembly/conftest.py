import pytest

from itembank.accounts.roles import Role
from tests.assembly.samples import make_bank


@pytest.fixture
def bank(db):
    make_bank()


@pytest.fixture
def client(client_for):
    return client_for(Role.PSYCHOMETRICIAN)
