import pytest

from raters.scoring.models import Member, Referral, Script
from raters.scoring.services import monitoring
from raters.scoring.services.assigning import next_assignment
from raters.scoring.services.monitoring import set_counted
from raters.scoring.services.plans import change_plan
from raters.selectors.progress import current_counter
from tests.scoring.samples import ONE, add_ratings, add_scripts, make_fit, score_next, seat

MEMBERS, PAGE = f"{ONE}members/", "/assessments/essay/scoring/rater/"


def waiting():
    return dict(Referral.objects.open().values_list("script__examinee__code", "reason"))


def readers():
    return dict(Script.objects.values_list("examinee__code", "readers"))


def trainee(essay, name="trainee"):
    seat(essay, name)
    return set_counted(assessment=essay, code=name, counted=False)


@pytest.mark.parametrize("at_once", [100, 1])
def test_their_ratings_are_no_reading_until_they_count_again(essay, lead, run_jobs, monkeypatch, at_once):
    monkeypatch.setattr(monitoring, "JUDGED_AT_ONCE", at_once)
    add_scripts(essay, "alone", "raised", "settled")
    add_ratings(essay, ("raised", "a", 1), ("settled", "a", 1), ("settled", "b", 5))
    add_ratings(essay, *[(who, "machine", 5) for who in ("alone", "raised", "settled")])
    before, counter = (waiting(), readers()), current_counter(essay)
    assert before == ({"raised": "discrepant"}, {"alone": 1, "raised": 2, "settled": 3})
    shown = lead.get(PAGE, {"rater": "machine"}).text
    assert ("rated 3 scripts" in shown, "1 of them has no other reading" in shown) == (True, True)
    for _ in range(2):
        lead.post(f"{PAGE}count/", {"rater": "machine"})
    run_jobs("tally")
    assert (waiting(), readers()) == ({"settled": "discrepant"}, {"alone": 0, "raised": 1, "settled": 2})
    assert (current_counter(essay), Member.objects.get().seated) == (counter + 1, False)
    lead.post(f"{PAGE}count/", {"rater": "machine", "count": ""})
    run_jobs("tally")
    assert (waiting(), readers()) == before


def test_the_api_changes_only_what_it_is_given(api, essay):
    def post(**fields):
        answer = api.post(MEMBERS, {"rater": "machine", **fields})
        return answer.status_code if answer.status_code != 200 else (answer.data["paused"], answer.data["counted"])

    assert (post(), post(paused=True), post(counted=True)) == (400, 400, 400)
    assert post(counted=False) == (False, False)
    assert post(paused=True) == (True, False)
    assert post(counted=True) == (True, True)
    assert post(paused=False, counted=False, seated=True) == (False, False)
    assert not Member.objects.get().seated


def test_an_adjudication_counts_whoever_gave_it(essay):
    set_counted(assessment=essay, code="chief", counted=False)
    add_ratings(essay, ("e1", "a", 1), ("e1", "b", 5))
    add_ratings(essay, ("e1", "chief", 3), adjudication=True)
    assert (waiting(), Script.objects.get().adjudicated) == ({}, True)


def test_a_send_back_waits_for_one_new_counted_reading_whoever_stops_or_starts_counting(api, essay):
    add_ratings(essay, ("e1", "a", 3), ("e1", "machine", 3))
    make_fit(essay)
    api.post(f"{ONE}referrals/", {"total": 1})
    for counted in (False, True, False):
        set_counted(assessment=essay, code="machine", counted=counted)
        assert waiting() == {"e1": "doubtful"}
    trainee(essay)
    add_ratings(essay, ("e1", "trainee", 3))
    assert waiting() == {"e1": "doubtful"}
    add_ratings(essay, ("e1", "b", 3))
    assert waiting() == {}


def test_on_screen_they_neither_hold_a_script_nor_use_up_a_reading(essay):
    change_plan(assessment=essay, double_share=1, benchmark_share=0)
    add_scripts(essay, "e1")
    add_scripts(essay, "practice", benchmark=True)
    learner, first, second = trainee(essay), seat(essay, "a"), seat(essay, "b")
    assert next_assignment(member=learner).script.examinee.code == "e1"
    assert score_next(first).purpose == "first"
    assert [score_next(learner, 1).script.examinee.code for _ in range(2)] == ["e1", "practice"]
    assert next_assignment(member=learner) is None
    assert score_next(second).purpose == "second"
    assert (readers(), waiting()) == ({"e1": 2, "practice": 0}, {})


def test_a_link_and_a_second_reading_are_owed_again_when_their_rater_stops_counting(essay):
    def groups():
        return len(set(essay.members.filter(rater__code__in="ab").values_list("group", flat=True)))

    change_plan(assessment=essay, double_share=0, benchmark_share=0)
    add_scripts(essay, "e1", "e2")
    first, middle, last = (seat(essay, name) for name in ("a", "middle", "b"))
    assert [score_next(member).purpose for member in (first, middle, middle)] == ["first", "second", "first"]
    assert score_next(last).script.first_rater == middle.rater
    assert groups() == 1
    set_counted(assessment=essay, code="middle", counted=False)
    first.refresh_from_db()
    assert (groups(), first.checked) == (2, 0)
    assert score_next(last).script.first_rater == first.rater
    assert groups() == 1
