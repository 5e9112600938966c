from datetime import timedelta

import pytest

from raters.scoring.models import Referral
from raters.scoring.services.assigning import next_assignment
from raters.scoring.services.panel import seat_rater
from raters.scoring.services.plans import change_plan
from tests.scoring.samples import (
    MARCH,
    ONE,
    PASS_AT_3,
    add_ratings,
    add_scripts,
    make_alert,
    make_fit,
    score_next,
    seat,
)

URL = f"{ONE}referrals/"
LATER = MARCH + timedelta(days=1)


@pytest.fixture
def alert(essay):
    """Rater a drifted on the second day. The closer a fair score to 3, the likelier its grade is wrong."""
    change_plan(assessment=essay, cuts=PASS_AT_3, benchmark_share=0)
    add_ratings(essay, ("early", "a", 3), ("early", "b", 3))
    late = [("close", "a", 3), ("near", "a", 3), ("safe", "a", 5), ("other", "b", 3)]
    add_ratings(essay, *late, rated_at=LATER)
    make_fit(essay, {"early": 3.0, "other": 3.01, "close": 2.9, "near": 3.4, "safe": 4.8})
    return make_alert(essay, "a", since=LATER)


def listed(api):
    return [row["examinee"] for row in api.get(URL).data["results"]]


def test_an_alerts_most_doubtful_scripts_go_back_once(api, alert):
    answers = [api.post(URL, {"alert": alert.pk, "total": 2}) for _ in range(2)]
    assert [(each.status_code, each.data["added"], each.data["total"]) for each in answers] == [
        (201, 2, 2),
        (200, 0, 2),
    ]
    first, second = api.get(URL).data["results"]
    assert (first["examinee"], first["rated_by"], second["examinee"]) == ("close", ["a"], "near")
    assert first["chance_wrong"] == pytest.approx(0.4013, abs=1e-4)  # a quarter of a standard error
    assert api.post(URL, {"alert": alert.pk, "total": 50}).data == {"added": 1, "total": 3}


def test_with_no_alert_every_script_is_in_the_running(api, alert):
    api.post(URL, {"total": 3})
    assert listed(api) == ["early", "other", "close"]


def test_only_a_new_raters_reading_settles_it_and_stale_doubt_is_not_acted_on(api, essay, alert):
    api.post(URL, {"alert": alert.pk, "total": 1})
    add_ratings(essay, ("close", "a", 3))
    assert listed(api) == ["close"]
    add_ratings(essay, ("close", "b", 3))
    assert listed(api) == []
    api.post(URL, {"alert": alert.pk, "total": 2})
    assert listed(api) == ["near"]


def test_a_disputed_script_has_no_grade_to_doubt_and_stays_in_dispute(api, essay):
    add_scripts(essay, "here")
    add_ratings(essay, *[(who, rater, score) for who in ("here", "away") for rater, score in (("a", 1), ("b", 5))])
    make_fit(essay)
    api.post(URL, {"total": 5})
    rows = api.get(URL).data["results"]
    assert [(row["examinee"], row["reason"]) for row in rows] == [("here", "discrepant"), ("away", "discrepant")]


def test_another_reading_could_not_change_an_adjudicated_script(api, essay):
    add_ratings(essay, ("settled", "a", 3), ("open", "a", 3), ("open", "b", 3))
    add_ratings(essay, ("settled", "lead", 3), adjudication=True)
    make_fit(essay)
    api.post(URL, {"total": 5})
    assert listed(api) == ["open"]


def test_an_alert_on_slots_sends_back_only_what_was_marked_since(api, essay):
    change_plan(assessment=essay, cuts=PASS_AT_3)
    for day in 1, 2, 3:
        add_ratings(essay, (f"day{day}", "a", 3), (f"day{day}", "b", 3), rated_at=None, slot=str(day))
    make_fit(essay)
    alert = make_alert(essay, "a")
    alert.since_slot = 2
    alert.save()
    api.post(URL, {"alert": alert.pk, "total": 5})
    assert listed(api) == ["day2", "day3"]


def test_the_script_sent_back_is_the_one_that_the_rater_read(api, essay):
    add_ratings(essay, ("e1", "b", 3), task="letter")
    add_ratings(essay, ("e1", "a", 3), ("e1", "c", 3), task="report")
    make_fit(essay)
    api.post(URL, {"alert": make_alert(essay, "a").pk, "total": 5})
    assert [row["task"] for row in api.get(URL).data["results"]] == ["report"]


def test_from_the_alert_page_to_another_raters_screen(essay, alert, lead, make_user, api):
    add_scripts(essay, "close", "near", "safe", "new")
    url = f"/assessments/essay/alerts/{alert.pk}/"
    for _ in range(2):
        lead.post(f"{url}send-back/", {"count": 1, "already": 0})
    assert listed(api) == ["close"]
    drifter = seat_rater(assessment=essay, user=make_user(), code="a")
    assert next_assignment(member=drifter).script.examinee.code == "new"
    assert "a is paused" in lead.post(url, {"pause": ""}, follow=True).text
    assert score_next(seat(essay, "kim")).script.examinee.code == "close"
    assert not Referral.objects.open().exists()


def test_a_delivery_system_learns_who_is_paused(api, alert):
    assert api.post(f"{ONE}members/", {"rater": "a", "paused": True}).data["paused"]
    assert [(row["rater"], row["paused"]) for row in api.get(f"{ONE}members/").data["results"]] == [("a", True)]
    assert not api.post(f"{ONE}members/", {"rater": "a", "paused": False}).data["paused"]
    assert api.post(f"{ONE}members/", {"rater": "nobody", "paused": True}).status_code == 400


def test_it_needs_estimates_and_an_alert_of_this_assessment(api, essay):
    assert api.post(URL, {"total": 1}).status_code == 409
    assert api.post(URL, {"total": 1, "alert": 10**30}).data["error"]["field"] == "alert"
