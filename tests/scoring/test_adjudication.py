from importlib import import_module

import pgtrigger
import pytest
from django.db import connection

from itembank.accounts.roles import Role
from itembank.privacy.services import erase_examinee
from raters.models import Rater, Rating
from raters.scoring.models import Referral, Script, Task
from raters.scoring.services.plans import change_plan
from tests.raters.samples import make_assessment, rating
from tests.scoring.samples import ONE, add_ratings, add_scripts, make_fit, score_next, seat


def waiting():
    return dict(Referral.objects.open().values_list("script__examinee__code", "reason"))


def current():
    return sorted(Rating.objects.current().values_list("score", "condition"), key=str)


def page():
    return f"/assessments/essay/referrals/{Referral.objects.open().first().pk}/"


def test_what_goes_to_adjudication(essay):
    add_scripts(essay, "near", "far", "mixed", "lone", "agreed", "thrice")
    add_scripts(essay, "empty", text=" \n")
    add_scripts(essay, "benchmark", benchmark=True)
    marks = {
        "near": [3, 4],
        "far": [2, 4],
        "mixed": [2, "blank"],
        "lone": ["off_topic"],
        "empty": ["blank"],
        "agreed": ["off_topic"] * 2,
        "thrice": [1, 4, 5],
        "benchmark": [1, 5],
        "elsewhere": [1, 5],
    }
    add_ratings(essay, *[(who, f"r{n}", mark) for who, given in marks.items() for n, mark in enumerate(given)])
    assert waiting() == {"far": "discrepant", "mixed": "discrepant", "elsewhere": "discrepant", "lone": "coded"}


def test_each_criterion_is_judged_on_its_own_scale_unless_the_lead_sets_a_gap(run_jobs):
    essay = make_assessment(scales=[{"criterion": "content", "min_score": 0, "max_score": 20}])
    add_ratings(essay, ("e1", "a", 10), ("e1", "b", 15), ("e2", "a", 10), ("e2", "b", 16), criterion="content")
    add_ratings(essay, ("e1", "a", 1), ("e1", "b", 2), criterion="style")
    assert list(waiting()) == ["e2"]
    for gap, expected in ((6, set()), (0, {"e1", "e2"})):
        change_plan(assessment=essay, largest_gap=gap)
        run_jobs("tally")
        assert set(waiting()) == expected


def test_the_adjudicators_marks_are_stored_as_such_once_and_the_others_stay(essay, lead):
    add_scripts(essay, "Jane Doe")
    add_ratings(essay, ("Jane Doe", "a", 1), ("Jane Doe", "b", 4))
    assert "1 script waiting" in lead.get("/").text
    assert all("Jane" not in lead.get(url).text for url in (page(), "/assessments/essay/referrals/"))
    url = page()
    for _ in range(2):
        lead.post(url, {"score:": "4"})
    assert (waiting(), current()) == ({}, [(1, ""), (4, ""), (4, "")])
    assert list(Rating.objects.filter(adjudication=True).values_list("rater__user", "score")) == [(lead.user.pk, 4)]


def test_a_plain_mistake_is_withdrawn_with_who_and_why(essay, lead):
    add_scripts(essay, "e1")
    add_ratings(essay, ("e1", "a", 1), ("e1", "b", 5))
    lead.post(page(), {"score:": "3", "withdraw": Rater.objects.get(code="a").pk})
    assert (waiting(), current()) == ({}, [(3, ""), (5, ""), (None, "withdrawn")])
    assert Rating.objects.get(condition="withdrawn").reason == "Withdrawn at adjudication"
    assert essay.batches.latest("counter").user == lead.user


@pytest.mark.parametrize(("sent", "condition"), [({"code": "off_topic"}, "off_topic"), ({"score:": "2"}, "")])
def test_the_adjudicator_decides_whether_there_is_a_score(essay, lead, sent, condition):
    add_scripts(essay, "e1")
    add_ratings(essay, ("e1", "a", 1), ("e1", "b", "blank"))
    lead.post(page(), sent)
    assert (waiting(), Script.objects.get().condition) == ({}, condition)
    assert Rating.objects.current().exclude(score=None).count() == (0 if condition else 2)


def test_a_lead_adjudicates_their_own_rating_only_where_no_other_lead_can(essay, client_for, make_user):
    add_scripts(essay, "e1")
    user = (member := seat(essay, "kim")).rater.user
    score_next(member, "off_topic")
    user.roles.append(Role.SCORING_LEAD)
    user.save()
    kim, other = client_for(user), make_user(Role.SCORING_LEAD, name="lee")
    assert "another scoring lead must adjudicate it: lee" in kim.get(page()).text
    kim.post(page(), {"score:": "2"})
    assert waiting() == {"e1": "coded"}
    other.is_active = False
    other.save()
    assert "so you may adjudicate it" in kim.get(page()).text
    kim.post(page(), {"score:": "2"})
    assert (waiting(), Script.objects.get().condition) == ({}, "")


def test_a_lead_whose_name_is_a_raters_id_is_asked_for_another(essay, client_for, make_user):
    add_ratings(essay, *[(who, rater, score) for who in "xy" for rater, score in (("ann", 1), ("b", 5))])
    ann = client_for(make_user(Role.SCORING_LEAD, name="ann"))
    assert "Give your rater id" in ann.post(page(), {"score:": "3"}).text
    ann.post(page(), {"score:": "3", "rater_id": "ann-lead"})
    ann.post(page(), {"score:": "4"})
    assert set(Rating.objects.filter(adjudication=True).values_list("rater__code", flat=True)) == {"ann-lead"}
    assert (waiting(), Rater.objects.get(code="ann").user) == ({}, None)


def test_a_script_kept_elsewhere_is_named_and_marked_on_the_criteria_that_it_was_rated_on(essay, lead):
    for criterion in ("content", "style"):
        add_ratings(essay, ("Jane Doe", "a", 1), ("Jane Doe", "b", 5), task="letter", criterion=criterion)
    assert "1 script waiting" in lead.get("/").text
    assert page() in lead.get("/assessments/essay/referrals/").text
    assert "Jane Doe" in lead.get(page()).text
    lead.post(page(), {"score:content": "4", "score:style": "2"})
    ruling = Rating.objects.filter(adjudication=True).values_list("task", "criterion", "score")
    assert (sorted(ruling), waiting()) == ([("letter", "content", 4), ("letter", "style", 2)], {})
    assert not Task.objects.exists()


@pytest.mark.parametrize(("mark", "condition"), [(3, ""), ("off_topic", "off_topic")])
def test_a_script_is_adjudicated_while_an_adjudication_stands_whoever_sent_it(essay, mark, condition):
    add_ratings(essay, ("e1", "a", 1), ("e1", "b", 5))
    (ruling,) = add_ratings(essay, ("e1", "a", mark), adjudication=True)
    assert (waiting(), *Script.objects.values_list("adjudicated", "condition").get()) == ({}, True, condition)
    add_ratings(essay, ("e1", "a", "withdrawn"), supersedes=ruling, adjudication=True)
    assert Script.objects.values_list("adjudicated", "condition").get() == (False, "")
    assert waiting() == {"e1": "discrepant"}


def test_an_erased_script_is_never_disputed_again(essay, run_jobs):
    add_ratings(essay, ("e1", "a", 1), ("e1", "b", 5), ("e2", "a", 1), ("e2", "b", 2))
    for code in ("e1", "e2"):
        erase_examinee(code=code, user=None)
    change_plan(assessment=essay, largest_gap=0)
    run_jobs("tally")
    assert (waiting(), Script.objects.filter(adjudicated=False).count()) == ({}, 0)


def test_a_programme_that_averages_refers_only_a_lone_code(api, essay, lead):
    assert api.patch(f"{ONE}scoring/", {"adjudication": False}).data["adjudication"] is False
    assert api.patch(f"{ONE}scoring/", {"double_share": 0.5}).data["adjudication"] is False
    add_scripts(essay, "far", "lone")
    add_ratings(essay, ("far", "a", 1), ("far", "b", 5), ("lone", "a", "blank"))
    assert waiting() == {"lone": "coded"}
    lead.post("/assessments/essay/scoring/", {"design": "", "double_share": 0, "benchmark_share": 0, "adjudication": 1})
    assert api.get(f"{ONE}scoring/").data["adjudication"] is True


def test_a_dispute_takes_the_place_of_a_send_back(api, essay):
    _, second = add_ratings(essay, ("e1", "a", 1), ("e1", "b", 2))
    make_fit(essay)
    api.post(f"{ONE}referrals/", {"total": 1})
    assert waiting() == {"e1": "doubtful"}
    add_ratings(essay, ("e1", "b", 5), supersedes=second)
    assert waiting() == {"e1": "discrepant"}


def test_a_delivery_system_reads_and_settles_disagreements(api, essay):
    def listed():
        return [
            (row["examinee"], row["reason"], row["rated_by"]) for row in api.get(f"{ONE}referrals/").data["results"]
        ]

    pairs = [rating(f"{who}{n}", examinee=who, rater=f"r{n}", score=n) for who in "xy" for n in (1, 4)]
    api.post("/api/v1/ratings/", pairs)
    assert listed() == [("x", "discrepant", ["r1", "r4"]), ("y", "discrepant", ["r1", "r4"])]
    third = rating("x3", examinee="x", rater="r3")
    wrong_script = rating("y1b", examinee="z", rater="r1", score=1, supersedes="y1")
    api.post("/api/v1/ratings/", [third, wrong_script])
    assert listed() == []
    assert len(api.get(f"{ONE}referrals/?closed=true").data["results"]) == 2


def test_the_upgrade_finds_adjudications_that_were_stored_as_plain_readings(essay, lead):
    add_scripts(essay, "e1")
    score_next(seat(essay, "kim"), 1)
    add_ratings(essay, ("e1", "b", 5))
    lead.post(page(), {"score:": "4"})
    with pgtrigger.ignore("raters.Rating:only_added"):
        assert Rating.objects.filter(adjudication=True).update(adjudication=False) == 1
    with connection.cursor() as cursor:
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
        cursor.execute(import_module("raters.scoring.migrations.0003_existing_scores").FIND_ADJUDICATIONS)
    assert list(Rating.objects.filter(adjudication=True).values_list("score", flat=True)) == [4]
