from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F

from itembank.accounts.roles import Role
from itembank.errors import Conflict
from raters.analysis.statistics.linking import linked_groups
from raters.models import Rater, Rating
from raters.scoring.models import Assignment, Script
from raters.scoring.services.assigning import next_assignment, put_back
from raters.scoring.services.panel import seat_rater, set_paused
from raters.scoring.services.plans import change_plan
from raters.selectors.progress import current_counter
from raters.selectors.ratings import load_design
from tests.raters.samples import make_assessment
from tests.scoring.samples import add_ratings, add_scripts, score_next, seat


def names(count):
    return [f"e{n}" for n in range(count)]


def test_two_shifts_that_never_meet_are_linked_and_the_share_is_kept(essay):
    change_plan(assessment=essay, double_share=0.25, benchmark_share=0)
    add_scripts(essay, *names(20))
    morning, evening = [seat(essay, name) for name in "ab"], [seat(essay, name) for name in "cd"]
    for member in morning * 5:
        score_next(member)
    while any([score_next(member) for member in evening]):  # noqa: C419
        pass
    assert Counter(Script.objects.values_list("readers", flat=True)) == {1: 15, 2: 5}
    design = load_design(essay, current_counter(essay))
    assert linked_groups(design.ratings, design.anchors)[0].tolist() == [1, 1, 1, 1]


def test_a_newcomer_is_linked_even_when_every_script_has_been_read_twice(essay):
    change_plan(assessment=essay, double_share=1, benchmark_share=0)
    add_scripts(essay, "e1")
    purposes = [score_next(seat(essay, name)).purpose for name in "abc"]
    assert purposes == ["first", "second", "link"]
    assert next_assignment(member=essay.members.first()) is None


@pytest.mark.parametrize("seated_since", [False, True])
def test_a_newcomer_is_linked_to_raters_whose_ratings_came_by_api(essay, seated_since):
    change_plan(assessment=essay, double_share=0, benchmark_share=0)
    add_scripts(essay, *names(6))
    add_ratings(essay, ("e0", "remote", 3), ("e1", "remote", 4))
    if seated_since:
        set_paused(assessment=essay, rater=Rater.objects.get(code="remote"), paused=False, user=None)
    newcomer = seat(essay, "a")
    assert [score_next(newcomer).purpose for _ in range(3)] == ["second", "first", "first"]
    design = load_design(essay, current_counter(essay))
    assert linked_groups(design.ratings, design.anchors)[0].tolist() == [1, 1]


def test_benchmarks_are_mixed_in_once_each_and_then_earlier_scripts_serve(essay):
    change_plan(assessment=essay, double_share=0, benchmark_share=0.25)
    add_scripts(essay, *names(20))
    add_ratings(essay, *[(name, "outsider", 3) for name in names(6)])
    add_scripts(essay, "b1", "b2", benchmark=True)
    member, read = seat(essay, "a"), []
    while assignment := score_next(member):
        read.append((assignment.purpose, assignment.script.examinee.code))
    mixed_in = [code for purpose, code in read if purpose == "benchmark"]
    assert len(set(read)) == len(read) == 14 + 1 + len(mixed_in)  # one links them with the outsider
    assert sorted(mixed_in[:2]) == ["b1", "b2"]
    assert 1 <= len(mixed_in[2:]) <= 3
    assert set(mixed_in[2:]) <= set(names(6))


def test_a_script_is_with_one_rater_until_it_is_put_back_or_kept_too_long(essay):
    add_scripts(essay, "e1")
    first, second, third = (seat(essay, name) for name in "abc")
    held = next_assignment(member=first)
    assert (next_assignment(member=first), next_assignment(member=second)) == (held, None)
    put_back(assignment=held, for_good=True)
    assert next_assignment(member=first) is None
    assert next_assignment(member=second).script == held.script
    Assignment.objects.update(given_at=F("given_at") - timedelta(hours=2))
    assert next_assignment(member=third).script == held.script


def test_pausing_takes_the_script_away(essay, make_user):
    add_scripts(essay, "e1")
    paused, other = seat(essay, "a"), seat(essay, "b")
    next_assignment(member=paused)
    set_paused(assessment=essay, rater=paused.rater, paused=True, user=make_user())
    with pytest.raises(Conflict, match="paused"):
        next_assignment(member=paused)
    assert next_assignment(member=other)


def test_a_rating_withdrawn_puts_the_script_before_somebody_else(essay):
    add_scripts(essay, "e1")
    first, second = seat(essay, "a"), seat(essay, "b")
    score_next(first)
    add_ratings(essay, ("e1", "a", "withdrawn"), supersedes=Rating.objects.get().external_id)
    assert next_assignment(member=first) is None
    assert next_assignment(member=second).purpose == "first"


def test_an_account_takes_over_an_existing_rater_only_when_told_to(essay, make_user):
    Rater.objects.create(code="kim")
    user = make_user(Role.RATER, name="kim")
    with pytest.raises(Conflict, match="already a rater"):
        seat_rater(assessment=essay, user=user)
    assert seat_rater(assessment=essay, user=user, code="kim").rater.user == user
    with pytest.raises(Conflict, match="another account"):
        seat_rater(assessment=essay, user=make_user(Role.RATER), code="kim")


@pytest.mark.django_db(transaction=True)
def test_raters_working_at_once_never_get_the_same_first_reading():
    essay = make_assessment()
    change_plan(assessment=essay, benchmark_share=0)
    add_scripts(essay, *names(12))

    def work(member):
        while score_next(member):
            pass
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [seat(essay, name) for name in "abcd"]))
    firsts = Assignment.objects.filter(purpose="first", state="rated").values_list("script__examinee__code", flat=True)
    assert sorted(firsts) == sorted(names(12))


def test_a_fit_knows_which_scripts_were_dealt_at_random(essay):
    add_scripts(essay, "here")
    score_next(seat(essay, "kim"))
    add_ratings(essay, ("here", "a", 3), ("elsewhere", "a", 3))
    assert load_design(essay, current_counter(essay)).ratings.dealt_at_random.tolist() == [True, False]
