import pytest

from itembank.accounts.roles import Role
from raters.models import Rater, Rating
from raters.scoring.models import Referral, Script
from raters.scoring.plans import change_plan
from tests.raters.samples import make_assessment, rating
from tests.scoring.samples import ONE, add_ratings, add_scripts, score_next, seat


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


def test_the_adjudicators_score_joins_the_others(essay, lead):
    add_scripts(essay, "Jane Doe")
    add_ratings(essay, ("Jane Doe", "a", 1), ("Jane Doe", "b", 4))
    assert "1 script waiting" in lead.get("/").text
    assert all("Jane" not in lead.get(url).text for url in (page(), "/assessments/essay/referrals/"))
    url = page()
    for _ in range(2):
        lead.post(url, {"score:": "4"})
    assert (waiting(), current()) == ({}, [(1, ""), (4, ""), (4, "")])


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


def test_nobody_adjudicates_their_own_rating(essay, client_for):
    add_scripts(essay, "e1")
    user = (member := seat(essay, "kim")).rater.user
    score_next(member, "off_topic")
    user.roles.append(Role.SCORING_LEAD)
    user.save()
    assert "another scoring lead" in client_for(user).post(page(), {"score:": "2"}).text
    assert waiting() == {"e1": "coded"}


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
