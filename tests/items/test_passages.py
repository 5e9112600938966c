import pytest
from django.urls import reverse

from itembank.errors import InputError, NotAllowed
from itembank.items.formats.item import PassageData
from itembank.items.models import Action, Item, Passage, Status
from itembank.items.selectors.review import review_queue
from itembank.items.services.drafts import edit_item
from itembank.items.services.passages import edit_passage
from itembank.items.services.review import assign_reviewer
from tests.items.samples import make_item, sample, step

pytestmark = pytest.mark.django_db


def rewrite(user, text):
    newest = Passage.objects.latest("number")
    return edit_passage(passage=newest, data=PassageData("P", text), source="", number=newest.number, user=user)


def bodies():
    return list(Passage.objects.order_by("number").values_list("body", flat=True))


@pytest.fixture
def item(author):
    return make_item(author=author, status=Status.SUBMITTED, passage=PassageData("P", "Once"))


def test_whoever_rewrote_a_passage_is_on_record_and_cannot_approve_it(item, author, reviewer, psychometrician):
    assign_reviewer(item_ids=[item.pk], reviewer=psychometrician, user=author)
    rewrite(psychometrician, "Twice")
    newest = rewrite(author, "Twice, and again")
    assert list(review_queue(psychometrician)) == [item]  # it still shows the first text
    edit_item(item=item, data=sample(), passage=newest, revision=item.revision, user=author)
    step(item, Action.SUBMITTED, author)
    rewrites = item.events.filter(action=Action.PASSAGE).values_list("user__username", "text")
    assert list(rewrites) == [("pia", "P (version 2)"), ("ada", "P (version 3)")]
    assert (list(review_queue(psychometrician)), list(review_queue(reviewer))) == ([], [item])
    with pytest.raises(NotAllowed, match="or its passage"):
        step(item, Action.APPROVED, psychometrician)
    with pytest.raises(InputError, match="or its passage"):
        assign_reviewer(item_ids=[item.pk], reviewer=psychometrician, user=author)


def test_a_passage_that_only_a_draft_shows_keeps_its_texts(author, psychometrician, client_for):
    make_item(author=author, passage=PassageData("P", "Once"))
    passage = rewrite(psychometrician, "Twice")
    assert (bodies(), Item.objects.get().version.passage) == (["Once", "Twice"], passage)
    assert "<del>Once</del><ins>Twice</ins>" in client_for(author).get(passage.get_absolute_url()).text


def test_an_older_link_edits_the_newest_text(item, author, psychometrician, client_for):
    client, url = client_for(author), reverse("items:edit_passage", args=[item.version.passage_id])
    rewrite(psychometrician, "Twice")
    form = client.get(url).context["form"]
    assert (form["body"].value(), form["number"].value()) == ("Twice", 2)
    assert client.post(url, {"number": 1, "body": "Once more"}).status_code == 409
    for _ in range(2):
        assert client.post(url, {"number": 2, "body": "Twice more"}).status_code == 302
    assert bodies() == ["Once", "Twice", "Twice more"]
