import threading

import pytest
from django.db import connection, transaction

from itembank.accounts.scopes import Scope
from itembank.items.models import Item, Status
from tests.items.samples import make_item


def read(api, since=0, **query):
    page = api.get("/api/v1/changes/", {"since": since, **query}).json()
    return [change["key"] for change in page["results"]], page["since"]


def test_a_record_comes_once_and_again_after_it_changes(api):
    for code in "abc":
        make_item(code, status=Status.SUBMITTED)
    first, since = read(api, limit=2)
    rest, since = read(api, since)
    assert sorted(first + rest) == ["a", "b", "c"]
    assert read(api, since) == ([], since)
    Item.objects.filter(code=rest[0]).update(status=Status.RETIRED)
    assert read(api, since)[0] == rest


def test_a_token_sees_only_its_scopes_and_its_assessment(api_for):
    make_item("a", status=Status.SUBMITTED)
    assert read(api_for(Scope.RESULTS))[0] == read(api_for(assessment="essay"))[0] == []


@pytest.mark.django_db(transaction=True)
def test_a_write_that_commits_late_is_not_missed(api):
    for code in ("slow", "fast"):
        make_item(code, status=Status.SUBMITTED)
    _, since = read(api)
    written, may_commit = threading.Event(), threading.Event()

    def write_slowly():
        with transaction.atomic():
            Item.objects.filter(code="slow").update(status=Status.RETIRED)
            written.set()
            may_commit.wait(60)
        connection.close()

    (writer := threading.Thread(target=write_slowly)).start()
    written.wait(60)
    Item.objects.filter(code="fast").update(status=Status.RETIRED)
    before, since = read(api, since)
    may_commit.set()
    writer.join()
    assert (before, read(api, since)[0]) == (["fast"], ["slow"])
