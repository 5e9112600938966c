import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from itembank.accounts.roles import Role
from itembank.counts import Stored
from itembank.delivery.models import Examinee
from itembank.tables import Source, table_bytes
from raters.analysis.design import make_design
from raters.analysis.rating_set import Item
from raters.analysis.scales import Scale
from raters.files import ReadingOptions
from raters.models import Rating
from raters.selectors.exports import export_ratings
from raters.selectors.progress import current_counter
from raters.selectors.ratings import load_design
from raters.services.imports.files import import_ratings
from tests.raters.samples import crossed, make_assessment, rating, read, source_of

pytestmark = pytest.mark.django_db


def load(content, slug="essay"):
    source = content if isinstance(content, Source) else source_of(content)
    return import_ratings(source=source, slug=slug, options=ReadingOptions(), user=None)


def test_a_new_assessment_takes_the_files_scales_and_groups():
    sheet = crossed().rename(columns={"score": "style"}).assign(voice=crossed((0, 1, 2))["score"], gender="f")
    assessment = load(sheet).assessment
    assert [assessment.scale_finder()(Item("", name)) for name in ("style", "voice")] == [Scale(1, 5), Scale(0, 2)]
    assert (Rating.objects.count(), Examinee.objects.filter(group="f").count()) == (240, 40)


def test_a_file_that_has_grown_adds_only_its_new_rows():
    sheet = crossed().assign(examinee="the same script again")
    load(sheet.head(100))
    assert load(sheet).counts == Stored(20, 100)


def test_stored_ratings_make_the_same_design_as_their_file():
    sheet = crossed().assign(day=[f"Day {n // 30 + 8}" for n in range(120)])
    assessment = load(sheet).assessment
    stored, direct = load_design(assessment, current_counter(assessment)), make_design(read(sheet))
    assert stored.slots.labels == direct.slots.labels == ["Day 8", "Day 9", "Day 10", "Day 11"]
    for name in ("rater", "slot", "category"):
        assert getattr(stored.ratings, name).tolist() == getattr(direct.ratings, name).tolist()


def test_numbered_tasks_keep_their_names_and_scales(api):
    assessment = make_assessment(scales=[{"task": "01", "min_score": 0, "max_score": 9}])
    api.post("/api/v1/ratings/", [rating("a", task="01", score=9), rating("b", task="1")])
    assert load_design(assessment, 1).source.scales == {Item("01", ""): Scale(0, 9), Item("1", ""): Scale(1, 5)}


@pytest.mark.parametrize("xlsx", [False, True])
def test_an_export_imports_as_the_same_ratings(api, xlsx):
    assessment = make_assessment(time_zone="Asia/Tokyo")
    rows = [
        rating("007", examinee="=1+1", rated_at="2026-03-02T09:00:00.123456Z"),
        rating("b", rater="NA", task="letter", attempt=2),
        rating("c", supersedes="b", score=None, condition="withdrawn", reason="wrong script"),
    ]
    api.post("/api/v1/ratings/", rows)
    exported = export_ratings(assessment=assessment)
    source = Source("ratings.xlsx" if xlsx else "ratings.csv", table_bytes(exported, xlsx=xlsx))
    assert load(source).counts == Stored(0, 3)
    copy = make_assessment("copy", time_zone="Asia/Tokyo")
    load(source, "copy")
    assert export_ratings(assessment=copy).equals(exported)


def test_the_upload_page_stores_a_file_or_names_the_fault(client_for):
    make_assessment()
    client = client_for(Role.SCORING_LEAD)

    def upload(text, **fields):
        return client.post(
            "/assessments/essay/files/", {"file": SimpleUploadedFile("day1.csv", text), **fields}, follow=True
        ).text

    text = b"student;marker;mark\na;x;3\nb;x;0\n"
    assert "day1.csv, row 3, column “mark”: 0 is not on the scale" in upload(text)
    assert "Stored 1 rating." in upload(text, missing="0")
    assert Rating.objects.get().assessment.batches.get().user == client.user
