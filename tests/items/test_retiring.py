"""Private drafts, and putting items aside."""

import pytest
from django.urls import reverse

from itembank.changes.models import Change
from itembank.errors import Conflict, NotAllowed
from itembank.items.formats.item import PassageData
from itembank.items.models import Action, Event, Item, ItemVersion, Passage, Status
from itembank.items.selectors.access import visible_media, visible_passages
from itembank.items.selectors.review import review_queue
from itembank.items.services.batches import store_items
from itembank.items.services.drafts import delete_item
from itembank.items.services.metadata import share_items
from tests.items.samples import edit, make_item, picture, sample, showing, step

pytestmark = pytest.mark.django_db


def test_a_retired_draft_stays_private(author, reviewer, client_for, api):
    item = make_item(author=author)
    step(item, Action.RETIRED, author)
    assert client_for(reviewer).get(item.get_absolute_url()).status_code == 404
    assert api.get("/api/v1/items/").json()["results"] == []
    assert not Change.objects.exists()


@pytest.mark.parametrize("status", [Status.SUBMITTED, Status.OPERATIONAL])
def test_the_draft_of_a_next_version_reaches_no_reviewer_or_token(status, author, reviewer, client_for, api):
    item, client = make_item(author=author, status=status), client_for(reviewer)
    step(item, Action.CHANGES_REQUESTED, reviewer, "Too easy")
    store_items(items=[sample(passage=PassageData("P", "Secret"), title="Secret", **showing(picture()))], user=author)
    pages = [item.get_absolute_url(), reverse("items:list"), reverse("items:version", args=[item.pk, 1]) + "?against=2"]
    assert not [url for url in pages if "Secret" in client.get(url).text]
    assert "Secret" in client_for(author).get(item.get_absolute_url()).text
    assert client.get(reverse("items:version", args=[item.pk, 2])).status_code == 404
    assert not client.get(reverse("items:list"), {"q": "secret"}).context["page"]
    assert (Passage.objects.count(), visible_passages(reviewer).count(), visible_media(reviewer).count()) == (1, 0, 0)
    assert api.get("/api/v1/items/BIRD/").json()["version"] == 1


@pytest.mark.parametrize("status", sorted(set(Status) - {Status.RETIRED, Status.CHANGES_REQUESTED}))
def test_restoring_undoes_retiring(status, author, psychometrician):
    item = make_item(author=author, status=status)
    assert step(item, Action.RETIRED, psychometrician) == "retired"
    assert step(item, Action.RESTORED, psychometrician) == status


def test_a_retired_items_replacement_waits(author, reviewer, psychometrician):
    item = make_item(author=author, status=Status.OPERATIONAL)
    step(edit(item, author, stem="Which quacks?"), Action.SUBMITTED, author)
    step(item, Action.RETIRED, psychometrician)
    assert not review_queue(reviewer)
    with pytest.raises(Conflict):
        step(item, Action.APPROVED, reviewer)
    step(item, Action.RESTORED, psychometrician)
    assert (item.version.number, list(review_queue(reviewer))) == (1, [item])


def test_retiring_asks_first(psychometrician, client_for):
    item, client = make_item(status=Status.OPERATIONAL), client_for(psychometrician)
    posted = {"action": "retired", "revision": item.revision, "comment": "Leaked"}
    page = client.post(item.get_absolute_url(), posted).text
    assert ("Retire BIRD?" in page, "Leaked</textarea>" in page) == (True, True)
    assert Item.objects.get().status == "operational"
    client.post(item.get_absolute_url(), posted | {"confirmed": "on"})
    assert (Item.objects.get().status, item.events.last().text) == ("retired", "Leaked")


def test_a_private_draft_can_be_deleted(author, client_for):
    item, client = make_item(author=author), client_for(author)
    url = reverse("items:delete", args=[item.pk])
    assert "gone for good" in client.get(url).text
    edit(item, author, stem="Changed meanwhile")
    client.post(url, {"revision": item.revision})
    assert Item.objects.exists()
    client.post(url, {"revision": item.revision + 1})
    assert (Item.objects.count(), ItemVersion.objects.count(), Event.objects.count()) == (0, 0, 0)


def test_only_its_owner_deletes_an_item_and_only_before_it_is_submitted(author, stranger):
    item = make_item(author=author)
    share_items(item_ids=[item.pk], colleague=stranger, user=author)
    with pytest.raises(NotAllowed):
        delete_item(item=item, user=stranger)
    step(item, Action.SUBMITTED, author)
    with pytest.raises(Conflict, match="Retire it instead"):
        delete_item(item=item, user=author)
