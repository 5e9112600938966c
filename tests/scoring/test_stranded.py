import pytest

from raters.models import Rating
from raters.scoring.models import Referral, Script
from raters.scoring.selectors.stranded import stranded_scripts
from raters.scoring.services.assigning import next_assignment, put_back
from raters.scoring.services.monitoring import set_counted
from raters.scoring.services.plans import change_plan
from tests.raters.samples import make_assessment
from tests.scoring.samples import ONE, add_ratings, add_scripts, make_fit, score_next, seat

PAGES, CANCEL = "/assessments/essay/referrals/", f"{ONE}referrals/cancel/"


def stranded(essay):
    return sorted(stranded_scripts(essay).values_list("examinee__code", flat=True))


def mark(lead, script):
    return lead.post(f"/assessments/essay/scripts/{script.pk}/mark/", {"score:": "4"})


@pytest.fixture
def sent_back(api, essay):
    """The referrals of two scripts, one of which both raters have read."""
    change_plan(assessment=essay, benchmark_share=0)
    add_scripts(essay, "Jane", "John")
    for name in "ab":
        seat(essay, name)
    add_ratings(essay, ("Jane", "a", 3), ("Jane", "b", 3), ("John", "a", 3))
    make_fit(essay)
    api.post(f"{ONE}referrals/", {"total": 2})
    return list(Referral.objects.order_by("script__examinee__code"))


def test_a_script_that_all_pass_on_is_named_and_the_lead_can_mark_it(essay, lead):
    add_scripts(essay, "Jane")
    script, members = Script.objects.get(), [seat(essay, name) for name in "ab"]
    for member in members:
        mark(lead, script)
        assert (stranded(essay), Rating.objects.count()) == ([], 0)
        put_back(assignment=next_assignment(member=member), for_good=True)
    assert "1 script has no rater left" in lead.get("/assessments/essay/scoring/").text
    shown = lead.get(f"{PAGES}without-a-rater/").text
    assert ("Jane" in shown, "Passed on by 2 raters" in shown) == (True, True)
    for _ in range(2):
        mark(lead, script)
    assert (stranded(essay), list(Rating.objects.values_list("score", "adjudication"))) == ([], [(4, True)])


def test_so_is_one_whose_only_raters_rating_was_withdrawn(essay):
    add_scripts(essay, "Jane")
    score_next(seat(essay, "a"))
    add_ratings(essay, ("Jane", "a", "withdrawn"), supersedes=Rating.objects.get().external_id)
    assert stranded(essay) == ["Jane"]


def test_a_send_back_that_all_have_read_waits_for_a_new_counted_rater(essay, lead, sent_back):
    shown = lead.get(f"{PAGES}?show=sent-back").text
    assert (stranded(essay), "Jane" in shown, "John" in shown) == (["Jane"], True, False)
    seat(essay, "c")
    assert stranded(essay) == []
    set_counted(assessment=essay, code="c", counted=False)
    assert stranded(essay) == ["Jane"]
    mark(lead, sent_back[0].script)
    assert list(Referral.objects.open()) == sent_back[1:]


def test_the_lead_cancels_one_send_back_or_all(essay, lead, sent_back):
    jane, john = sent_back
    for count in (1, 0):
        assert (
            f"Cancelled {count}" in lead.post(f"{PAGES}cancel/", {"first": jane.pk, "last": jane.pk}, follow=True).text
        )
    jane.refresh_from_db()
    assert (jane.cancelled_by, list(Referral.objects.open())) == (lead.user, [john])
    lead.post(f"{PAGES}cancel/", {"first": 0, "last": john.pk})
    assert not Referral.objects.open().exists()


def test_a_delivery_system_cancels_send_backs_and_nothing_else(api, essay, sent_back):
    ids = [each.pk for each in sent_back]
    add_ratings(essay, ("far", "a", 1), ("far", "b", 5))
    make_assessment("other")
    assert api.post(CANCEL, {"ids": [*ids, Referral.objects.disputed().get().pk]}).status_code == 409
    assert api.post("/api/v1/assessments/other/referrals/cancel/", {"ids": ids}).status_code == 400
    assert [api.post(CANCEL, {"ids": ids}).data["cancelled"] for _ in range(2)] == [2, 0]
    assert [row["cancelled"] for row in api.get(f"{ONE}referrals/?closed=true").data["results"]] == [True, True]
