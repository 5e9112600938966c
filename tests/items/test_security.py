import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from itembank.errors import InputError, NotAllowed
from itembank.items.formats.item import PassageData
from itembank.items.models import Item, ItemVersion, Status
from itembank.items.services.metadata import mark_enemy, share_items
from tests.items.samples import make_item, picture, showing

pytestmark = pytest.mark.django_db

MARKUP = '<img src="x" onerror="alert(1)">'


def upload(client, name, data):
    return client.post(reverse("items:upload"), {"file": SimpleUploadedFile(name, data)})


def test_sharing_opens_and_closes_every_path(author, stranger, client_for):
    file, client = picture(), client_for(stranger)
    passage = PassageData("SECRET", f'Hidden <img src="{picture("red").src}" alt="Red">')
    item = make_item("SECRET", author=author, passage=passage, **showing(file) | {"media": (file, picture("red"))})

    def paths():
        urls = [item.get_absolute_url(), item.version.passage.get_absolute_url()]
        urls += [reverse("items:media", args=[one.name]) for one in (file, picture("red"))]
        lists = [reverse("items:list") + "?q=hidden", *map(reverse, ("items:passages", "items:new", "home"))]
        return {client.get(url).status_code == 200 for url in urls} | {"SECRET" in client.get(u).text for u in lists}

    assert paths() == {False}
    share_items(item_ids=[item.pk], colleague=stranger, user=author)
    assert paths() == {True}
    with pytest.raises(NotAllowed):
        share_items(item_ids=[item.pk], colleague=author, user=stranger)
    share_items(item_ids=[item.pk], colleague=stranger, shared=False, user=author)
    assert paths() == {False}


def test_naming_anothers_picture_does_not_open_it(author, stranger):
    make_item("A", author=author, **showing(picture()))
    with pytest.raises(InputError, match="not among your images"):
        make_item("B", author=stranger, stem=showing(picture())["stem"])


def test_an_enemy_that_one_may_not_see_stays_unnamed(author, stranger, psychometrician, client_for):
    mine, _ = make_item("MINE", author=author), make_item("THEIRS", author=stranger)
    with pytest.raises(InputError):
        mark_enemy(item=mine, code="THEIRS", user=author)
    client_for(psychometrician).post(reverse("items:link", args=[mine.pk]), {"action": "enemy", "code": "THEIRS"})
    assert Item.objects.get(code="THEIRS").enemies.get() == mine
    assert "THEIRS" not in client_for(author).get(mine.get_absolute_url()).text


def test_markup_in_names_stays_text(psychometrician, client_for):
    names = {"title": MARKUP, "tags": (MARKUP,), "subject": (MARKUP,), "fields": {MARKUP: MARKUP}}
    item = make_item(MARKUP, passage=PassageData(MARKUP, "Once", MARKUP), **names)
    ItemVersion.objects.update(stem=MARKUP, stem_text=MARKUP)
    client = client_for(psychometrician)
    client.post(item.get_absolute_url(), {"action": "commented", "revision": item.revision, "comment": MARKUP})
    urls = [item.get_absolute_url(), reverse("items:edit", args=[item.pk]), item.version.passage.get_absolute_url()]
    urls += [*map(reverse, ("items:list", "items:coverage", "items:passages", "admin:items_item_changelist"))]
    urls += [reverse("admin:items_item_change", args=[item.pk])]
    urls += [reverse("admin:items_itemversion_change", args=[item.current_id])]
    for url in urls:
        page = client.get(url).text
        assert "&lt;img" in page, url
        assert 'onerror="' not in page, url


def test_an_upload_is_served_in_a_sandbox_and_in_ranges(author, client_for):
    client, file = client_for(author), picture()
    assert upload(client, "Photo.PNG", file.data).json() == {"src": f"media/{file.name[:12]}.png"}
    url = reverse("items:media", args=[file.name])
    whole = client.get(url)
    assert (whole.getvalue(), whole["Content-Type"]) == (file.data, "image/png")
    assert whole["Content-Security-Policy"].startswith("sandbox")
    part = client.get(url, headers={"Range": "bytes=1-3"})
    assert (part.status_code, part.content, part["Content-Range"]) == (206, b"PNG", f"bytes 1-3/{len(file.data)}")


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [("a.html", b"<b>", "not of a supported kind"), ("a.png", b"<b>", "not a picture"), ("a.mp3", b"", "empty")],
)
def test_a_bad_upload_names_its_cause(author, client_for, name, data, cause):
    assert cause in upload(client_for(author), name, data).json()["error"]


def test_the_admin_cannot_change_an_item(psychometrician, client_for):
    item = make_item(status=Status.SUBMITTED)
    url = reverse("admin:items_item_change", args=[item.pk])
    assert client_for(psychometrician).post(url, {"status": "approved"}).status_code == 403
