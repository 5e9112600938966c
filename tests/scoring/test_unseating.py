import pytest

from itembank.accounts.roles import Role
from raters.models import Rater, Rating
from raters.scoring.models import Script
from raters.scoring.services.assigning import next_assignment
from tests.scoring.samples import ONE, add_ratings, add_scripts, score_next, seat

START, MEMBERS = "/scoring/essay/next/", f"{ONE}members/"


def standing(api):
    row = api.get(MEMBERS).data["results"][0]
    return row["seated"], row["paused"]


def url_of(member):
    return f"/assessments/essay/scoring/panel/{member.pk}/seat/"


def test_an_unseated_rater_gets_and_sees_no_more_until_seated_again(api, essay, lead, client_for):
    add_scripts(essay, "e1", "e2")
    member = seat(essay, "kim")
    kim, rated, held = client_for(member.rater.user), score_next(member), next_assignment(member=member)
    for _ in range(2):
        lead.post(url_of(member))
    held.refresh_from_db()
    assert (held.state, standing(api)) == ("returned", (False, True))
    for assignment in (rated, held):
        url = f"/scoring/+script/{assignment.key}/"
        assert kim.get(url).url == kim.post(url, {"score:": "1"}).url == "/scoring/"
    desk = kim.post(START, follow=True).text
    assert ("not on this assessment" in desk, ">Score</button>" in desk, "last rating" in desk) == (True, False, False)
    assert (Rating.objects.get().score, Script.objects.filter(readers=1).count()) == (3, 1)
    lead.post(url_of(member), {"seat": ""})
    assert (standing(api), next_assignment(member=member).script) == ((True, False), held.script)


@pytest.mark.parametrize("paused_first", [True, False])
def test_seating_again_leaves_a_pause_that_somebody_asked_for(api, essay, lead, paused_first):
    member = seat(essay, "kim")
    steps = [lambda: api.post(MEMBERS, {"rater": "kim", "paused": True}), lambda: lead.post(url_of(member))]
    for step in steps if paused_first else reversed(steps):
        step()
    lead.post(url_of(member), {"seat": ""})
    assert standing(api) == (True, True)


def test_pausing_or_monitoring_an_outside_rater_seats_nobody(api, essay, client_for, make_user):
    add_scripts(essay, "e1")
    add_ratings(essay, ("e2", "remote", 3))
    Rater.objects.update(user=(user := make_user(Role.RATER)))
    for change in ({"paused": True}, {"paused": False}, {"counted": False}):
        api.post(MEMBERS, {"rater": "remote", **change})
    assert (standing(api), client_for(user).post(START).url) == ((False, False), "/scoring/")
