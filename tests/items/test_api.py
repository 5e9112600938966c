import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from itembank.accounts.scopes import Scope
from itembank.items.models import Action, Item, Status
from itembank.items.services.review import take_step
from tests.items.samples import make_item, picture

pytestmark = pytest.mark.django_db

ITEMS = "/api/v1/items/"
SENT = {"code": "a/1", "stem": "Which?<script>x</script>", "options": ["Duck", "Dog"], "key": ["B"], "subject": "A / B"}


def test_submitting_is_safe_to_retry(api):
    first, again = api.post(ITEMS, SENT), api.post(ITEMS, SENT)
    assert (first.status_code, again.status_code) == (201, 200)
    assert first.json() == again.json() == api.get(f"{ITEMS}a/1/").json()
    assert {"status": "submitted", "stem": "Which?", "subject": "A / B"}.items() <= first.json().items()
    assert api.post(ITEMS, SENT | {"stem": "Other"}).status_code == 409
    assert Item.objects.get().versions.count() == 1


def test_a_request_for_changes_allows_new_content(api, reviewer):
    api.post(ITEMS, SENT)
    take_step(item=Item.objects.get(), action=Action.CHANGES_REQUESTED, user=reviewer, comment="Vague")
    answer = api.post(ITEMS, SENT | {"stem": "Which barks?"}).json()
    assert (answer["version"], answer["status"]) == (2, "submitted")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"key": []}, "No option is marked"),
        ({"key": ["C"]}, "no option C"),
        ({"type": "essay"}, "no options"),
        ({"passage": {"code": "nowhere"}}, "has no text"),
        ({"custom_fields": {"\0": "x"}}, "names of 1 to 100"),
        ({"stem": f'<img src="{picture().src}" alt="A box">'}, "Upload it first"),
    ],
)
def test_a_refused_item_stores_nothing(api, fault, cause):
    response = api.post(ITEMS, SENT | fault)
    assert response.status_code == 400
    assert cause in response.json()["error"]["message"]
    assert not Item.objects.exists()


def test_keys_and_rubrics_need_the_keys_scope(api, api_for):
    make_item(status=Status.APPROVED, rubric="Ducks have feathers", fields={"rationale": "A is right"})
    make_item("DRAFT")
    [plain] = api.get(ITEMS).json()["results"]
    assert not {"key", "rubric", "custom_fields"} & set(plain)
    assert api.get(ITEMS, {"q": "feathers"}).json()["results"] == []
    whole = api_for(Scope.ITEMS, Scope.KEYS).get(f"{ITEMS}BIRD/").json()
    assert (whole["key"], whole["custom_fields"]) == (["A"], {"rationale": "A is right"})


def test_a_resubmitted_essay_can_go_back_to_one_point(api, reviewer):
    essay = {"code": "E", "type": "essay", "stem": "Why?"}
    api.post(ITEMS, essay | {"max_score": 4})
    take_step(item=Item.objects.get(), action=Action.CHANGES_REQUESTED, user=reviewer, comment="Too many points")
    assert api.post(ITEMS, essay | {"max_score": 1}).json()["max_score"] == 1
    assert Item.objects.get().fields == {}


def test_media_go_in_and_come_out(api):
    file = picture()
    sent = api.post("/api/v1/media/", {"file": SimpleUploadedFile("a.png", file.data)}, format="multipart")
    src = sent.json()["src"]
    assert api.post(ITEMS, SENT | {"stem": f'<img src="{src}" alt="A box">'}).json()["media"] == [file.name]
    assert api.get(f"/api/v1/{src}", headers={"Accept": "image/png"}).getvalue() == file.data
