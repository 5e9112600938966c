"""A later file is read in the light of what the assessment has already."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from itembank.accounts.roles import Role
from itembank.errors import InputError
from raters.models import Rating
from tests.raters.samples import crossed, make_assessment
from tests.raters.uploads import load, marks, sheet

FILES = "/assessments/essay/files/"
TWO_CRITERIA = "examinee,rater,content,style\ne1,Ann,5,2\ne2,Ann,3,4"


@pytest.fixture
def essay(db):
    return make_assessment(min_score=0, max_score=10)


def current():
    return sorted(Rating.objects.current().values_list("examinee__code", "rater__code", "criterion", "score"))


def upload(client, text, **fields):
    return client.post(FILES, {"file": SimpleUploadedFile("marks.csv", text.encode()), **fields}, follow=True)


def test_a_known_criterion_keeps_its_name_alone_or_with_one_value(essay):
    load(TWO_CRITERIA)
    load("examinee,rater,Content\ne1,Ann,6", "On appeal")
    load("examinee,rater,content,style\ne1,Bo,7,4\ne2,Bo,8,4")
    assert [row[1:] for row in current()[:4]] == [
        ("Ann", "content", 6),
        ("Ann", "style", 2),
        ("Bo", "content", 7),
        ("Bo", "style", 4),
    ]


@pytest.mark.parametrize(("first", "second"), [(TWO_CRITERIA, sheet(4, 5)), (sheet(4, 5), TWO_CRITERIA)])
def test_marks_with_and_without_criteria_are_not_mixed(essay, first, second):
    load(first)
    before = current()
    with pytest.raises(InputError, match="criteri"):
        load(second)
    assert current() == before


def test_a_criterion_that_keeps_to_the_lower_half_is_pointed_out(essay):
    marked = crossed(range(11)).rename(columns={"score": "content"}).assign(style=crossed((1, 2, 3, 4))["score"])
    assert [note[:27] for note in load(marked).notes if "scale of its own" in note] == ["No mark on style is above 4"]


def test_only_a_scoring_lead_corrects_by_file(essay, client_for):
    load(sheet(4, 5))
    seen = upload(client_for(Role.SCORING_LEAD), sheet(4, 9)).context["seen"]
    for fields in ({}, {"seen": seen, "reason": "Mine"}):
        assert "Only a scoring lead" in upload(client_for(Role.PSYCHOMETRICIAN), sheet(4, 9), **fields).text
    assert marks() == [4, 5]


@pytest.mark.parametrize("role", [Role.SCORING_LEAD, Role.PSYCHOMETRICIAN])
def test_a_second_mark_by_the_same_rater_is_shown_before_it_counts(essay, client_for, role):
    client, later = client_for(role), sheet(6, layout="time").replace("09:01", "09:30")
    load(sheet(4, layout="time"))
    asked = upload(client, later)
    assert ("both marks count" in asked.text, marks()) == (True, [4])
    for _ in range(2):
        upload(client, later, seen=asked.context["seen"])
    assert sorted(marks()) == [4, 6]


def test_refused_settings_keep_what_was_typed(essay, client_for):
    load(TWO_CRITERIA)
    settings = {"name": "Essay", "min_score": 0, "max_score": 10, "score_step": 1, "model": "adaptive"}
    settings |= {"time_zone": "UTC", "slot_rule": "auto", "slot_size": 50, "scales-TOTAL_FORMS": 1}
    settings |= dict.fromkeys(("scales-INITIAL_FORMS", "anchors-TOTAL_FORMS", "anchors-INITIAL_FORMS"), 0)
    settings |= {
        "scales-0-criterion": "style",
        "scales-0-min_score": 1,
        "scales-0-max_score": 3,
        "scales-0-score_step": 1,
    }
    page = client_for(Role.SCORING_LEAD).post(f"/admin/raters/assessment/{essay.pk}/change/", settings).text
    assert ("Nothing was saved" in page, 'value="style"' in page, essay.scales.count()) == (True, True, 0)


def test_a_task_typed_another_way_takes_the_stored_spelling(essay):
    load("examinee,rater,task,score\ne1,Ann,Letter,5\ne2,Ann,Letter,3")
    load("examinee,rater,task,score\ne3,Ann,letter,6\ne4,Ann,letter.,2")
    assert list(Rating.objects.values_list("task", flat=True)) == ["Letter"] * 4


def test_a_page_names_no_command_line_option(essay, client_for):
    page = upload(client_for(Role.SCORING_LEAD), "examinee,rater,score\ne1,Ann,ill\ne2,Ann,3").text
    assert ("list it as a missing code." in page, "--missing" in page) == (True, False)
