import pytest

from itembank.accounts.roles import Role


@pytest.fixture
def author(make_user):
    return make_user(Role.AUTHOR, name="ada")


@pytest.fixture
def stranger(make_user):
    return make_user(Role.AUTHOR, name="sam")


@pytest.fixture
def reviewer(make_user):
    return make_user(Role.REVIEWER, name="rex")


@pytest.fixture
def psychometrician(make_user):
    return make_user(Role.PSYCHOMETRICIAN, name="pia")
