"""Explaining a score, correcting a rating, and releasing again."""

import io
import re

import pandas as pd
import pytest
from django.utils.html import strip_tags

from itembank.accounts.roles import Role
from itembank.accounts.scopes import Scope
from raters.models import Rating
from raters.scoring.models import ReleasedScore
from raters.scoring.selectors.sittings import score_if_adjudicated
from raters.scoring.services.plans import change_plan
from tests.raters.samples import make_assessment, post, rating, simulated
from tests.scoring.samples import ONE, PASS_AT_3, add_ratings, add_scripts, make_fit

PAGE = "/assessments/essay/releases/"
SEVERITY = {"harsh": 1.0, "kind": -1.0}


@pytest.fixture
def api(api_for):
    return api_for(Scope.RATINGS, Scope.RESULTS, Scope.RELEASE)


def release(api, query=""):
    preview = api.get(f"{ONE}releases/preview/{query}").data
    asked = {"fit": preview["fit"], "grading": preview["grading"], "afresh": bool(query)}
    assert api.post(f"{ONE}releases/", asked).status_code == 201
    rows = api.get(f"{ONE}scores/?limit=1000").data["results"]
    return {row["examinee"]: (row["score"], row["grade"], row["condition"]) for row in rows}


def text_of(response):
    return " ".join(strip_tags(response.text.split("<main")[1]).split())


def correct(client, examinee, rater, score, reason="On appeal"):
    pk = Rating.objects.current().get(examinee__code=examinee, rater__code=rater).pk
    return client.post(f"/assessments/essay/ratings/{pk}/", {"score": score, "reason": reason}, follow=True)


@pytest.fixture
def marked(essay):
    change_plan(assessment=essay, cuts=PASS_AT_3)
    add_ratings(essay, ("both", "harsh", 3), ("both", "kind", 3), ("up", "harsh", 3), ("down", "kind", 3))
    make_fit(essay, severity=SEVERITY)
    return essay


def test_a_scores_page_adds_up_to_the_score(api, lead, marked):
    assert release(api) == {"both": (3, "Pass", ""), "up": (3.67, "Pass", ""), "down": (2.33, "Fail", "")}
    pages = {each.examinee.code: text_of(lead.get(f"{PAGE}1/{each.pk}/")) for each in ReleasedScore.objects.all()}
    added, part = re.search(
        r"harsh 2 Mar 2026marked 2 Mar, 00:00 3 \+1.00 ± 0.10 (\S+) × 1 (\S+)", pages["up"]
    ).groups()
    assert float(part) == pytest.approx(3 + float(added)) == pytest.approx(3.67, abs=0.005)
    assert f"Raw mean of 3.000, and {added} for the raters, out of 5 {part}" in pages["up"]
    assert "Raw mean of 3.000, out of 5 3.000" in pages["both"]


def test_a_correction_is_seen_first_done_once_and_taken_back(api, lead, client_for, marked):
    release(api)
    first = Rating.objects.get(examinee__code="down")
    url = f"/assessments/essay/ratings/{first.pk}/"
    foreseen = {score: result for _, score, result in lead.get(url).context["options"]}
    assert "required" in lead.post(url, {"score": 4, "reason": ""}).text
    assert "says already" in lead.post(url, {"score": 3, "reason": "None"}).text
    for _ in range(2):
        page = lead.post(url, {"score": 4, "reason": "On appeal"}, follow=True)
    assert f"3 → 4 By {lead.user}" in text_of(page)
    assert (
        "since you opened it"
        in client_for(Role.SCORING_LEAD).post(url, {"score": 5, "reason": "Mine"}, follow=True).text
    )
    assert Rating.objects.filter(examinee__code="down").count() == 2
    make_fit(marked, severity={"harsh": 0.2, "kind": -2})
    assert release(api)["down"] == foreseen[4] == page.context["sittings"][0]["result"]

    correct(lead, "down", "kind", "withdrawn")
    make_fit(marked)
    assert api.get(f"{ONE}releases/preview/").data["summary"]["moves"] == {
        "moved": 0,
        "regraded": 0,
        "new": 0,
        "gone": 1,
    }
    correct(lead, "down", "kind", 3)
    make_fit(marked)
    assert release(api)["down"] == (2.33, "Fail", "")
    old = ReleasedScore.objects.get(release__number=1, examinee__code="down")
    assert "have changed since" in lead.get(f"{PAGE}1/{old.pk}/").text


def test_a_later_release_holds_the_estimates_unless_asked_to_start_afresh(api, lead, marked):
    first = release(api)
    add_ratings(marked, ("late", "harsh", 3), ("newly", "newcomer", 3), ("link", "newcomer", 3), ("link", "kind", 3))
    make_fit(marked, severity={"harsh": 0.5, "kind": -0.5, "newcomer": 1})
    second = release(api)
    assert second.items() >= first.items()
    assert second["late"] == second["newly"] == first["up"]
    assert "These scores are released" in lead.get(PAGE).text

    afresh = lead.get(f"{PAGE}?afresh").context
    assert {row["examinee"]: (row["score_before"], row["score"]) for row in afresh["rows"]}["up"] == (3.67, 3.34)
    held_form = afresh["form"].initial | {"sure": "on", "afresh": ""}
    assert lead.post(f"{PAGE}new/", held_form).status_code == 409  # not what was looked at
    assert release(api, "?afresh=true")["up"] == (3.34, "Pass", "")
    assert [row["holds"] for row in api.get(f"{ONE}releases/").data["results"]] == [None, 1, None]


def test_a_remark_in_a_fitted_season_moves_nobody_else(essay, api, lead, run_jobs):
    change_plan(assessment=essay, cuts=PASS_AT_3, largest_gap=4)
    season = simulated(examinees=300, raters=5, slots=3, severity_sd=0.8)
    post(api, season)
    run_jobs("quick_fit", "full_fit")
    first = release(api)
    low = season[season["score"] == 1].iloc[0]
    correct(lead, low["examinee"], low["rater"], 5)
    post(api, season.head(40).assign(id="late" + season["id"], examinee="late " + season["examinee"]))
    run_jobs("quick_fit", "full_fit")
    second = release(api)
    assert [code for code in first if first[code] != second[code]] == [low["examinee"]]
    late = [code for code in second if code.startswith("late") and code != f"late {low['examinee']}"]
    assert [second[code] for code in late] == [first[code.removeprefix("late ")] for code in late]
    assert api.get(f"{ONE}releases/preview/?afresh=true").data["summary"]["moves"]["moved"] > 10


def test_an_adjudicators_marks_are_the_scripts_and_until_then_there_is_no_grade(db, api):
    essay = make_assessment(max_score=6)
    change_plan(assessment=essay, cuts=[{"grade": "Pass", "score": 5}])
    add_scripts(essay, "e1")
    for criterion, mark in ("content", 5), ("style", 6):
        add_ratings(essay, ("e1", "Ann", mark), ("e1", "Cy", 1), criterion=criterion)
    make_fit(essay, severity={"Ann": -1})
    assert release(api)["e1"][1:] == ("", "awaiting_adjudication")
    assert score_if_adjudicated(essay.scripts.get(), {"content": 5, "style": 6}) == (5.5, "Pass", "")
    decided = [
        rating(name, rater="lead", criterion=name, score=mark, adjudication=True)
        for name, mark in (("content", 5), ("style", 6))
    ]
    api.post("/api/v1/ratings/", decided)
    make_fit(essay, severity={"Ann": -1, "lead": -1})
    assert release(api)["e1"] == (5.5, "Pass", "")


def rules(lead, **fields):
    form = lead.get(f"{PAGE}rules/").context["form"]
    given = {field.name: field.value() for field in form if field.value() is not None}
    return lead.post(f"{PAGE}rules/", given | fields, follow=True)


def test_a_weighted_total_with_its_parts(db, api, lead):
    essay = make_assessment(scales=[{"criterion": "content", "min_score": 0, "max_score": 30}])
    change_plan(assessment=essay, cuts=PASS_AT_3)
    for criterion, mark in ("content", 27), ("style", 1):
        add_ratings(essay, ("e1", "a", mark), ("e1", "b", mark), criterion=criterion)
    fit = make_fit(essay)
    rules(lead)
    assert api.get(f"{ONE}releases/preview/").data["fit"] == fit.pk  # nothing changed, so no refit is needed
    assert "above 0" in rules(lead, **{"weight:/content": 0, "weight:/style": 0}).text
    assert "set the cut scores again" in rules(lead, total=True).text
    essay.refresh_from_db()
    make_fit(essay)
    assert "cut scores were set before" in lead.get(PAGE).text
    api.patch(f"{ONE}scoring/", {"cuts": [{"grade": "Pass", "score": 36}]})
    assert "Nobody can reach Pass" in lead.get(PAGE).text
    assert api.patch(f"{ONE}scoring/", {"cuts": [{"grade": "Pass", "score": 29}]}).status_code == 200
    assert "cut scores were set before" not in lead.get(PAGE).text
    assert release(api) == {"e1": (28, "Fail", "")}
    assert api.patch(ONE, {"weights": [{"criterion": "style", "weight": 2}] * 2}).status_code == 400
    assert api.patch(ONE, {"weights": [{"criterion": "style", "weight": 2}]}).status_code == 200
    essay.refresh_from_db()
    make_fit(essay)
    assert release(api) == {"e1": (29, "Pass", "")}
    parts = pd.read_csv(io.BytesIO(b"".join(lead.get(f"{PAGE}2/subscores.csv"))))
    assert parts[["criterion", "fair_score", "out_of"]].to_numpy().tolist() == [["content", 27, 30], ["style", 1, 5]]


def test_an_assessment_may_report_another_score(api, lead, marked):
    assert release(api)["down"][0] == 2.33
    rules(lead, reported_score="raw")
    assert release(api)["down"] == (3, "Pass", "")
    assert not ReleasedScore.objects.filter(release__number=2, adjusted=True).exists()
    add_ratings(marked, ("top", "kind", 5))
    make_fit(marked)
    rules(lead, reported_score="shrunken")
    assert 4 < release(api)["top"][0] < 4.5


def test_a_grade_needs_the_usual_number_of_tasks_or_those_named(essay, api, lead):
    change_plan(assessment=essay, cuts=PASS_AT_3)
    done = {"all": "ABC", "also": "ABC", "some": "BC", "one": "A"}
    for who, tasks in done.items():
        for task in tasks:
            add_ratings(essay, (who, "a", 4), (who, "b", 4), task=task)
    make_fit(essay)
    passed = (4, "Pass", "")
    assert release(api) == {"all": passed, "also": passed, **dict.fromkeys(("some", "one"), (4, "", "too_few_tasks"))}
    rules(lead, least_tasks=2)
    assert "did not all take the same tasks" in lead.get(PAGE).text
    assert release(api)["some"] == passed
    assert "With only 3 tasks" in rules(lead, least_tasks=4).text
    rules(lead, least_tasks="", required_tasks=["A"])
    assert release(api).items() >= {"some": (4, "", "missing_task"), "one": (4, "", "too_few_tasks")}.items()
    rules(lead, least_tasks=1)
    assert release(api).items() >= {"some": (4, "", "missing_task"), "one": passed}.items()


def test_the_release_tab_cautions_when_reliability_is_low(essay, api, lead, run_jobs):
    change_plan(assessment=essay, cuts=PASS_AT_3, largest_gap=4)
    post(api, simulated(examinees=600, raters=4, slots=1, spread=0.5))
    run_jobs("quick_fit")
    page = lead.get(f"{PAGE}?show=doubtful")
    summary, separation = page.context["summary"], api.get(f"{ONE}separation/").data["results"][0]
    assert summary["reliability"] == pytest.approx(separation["reliability"])
    assert f"Reliability is low, at {summary['reliability']:.2f}" in page.text
    assert page.context["page"].paginator.count == summary["in_doubt"] > 100


def test_those_who_marked_only_practice_scripts_move_no_score(essay, api, run_jobs):
    def scores():
        run_jobs("quick_fit", "full_fit")
        return [row["fair_score"] for row in api.get(f"{ONE}abilities/").data["results"]]

    add_scripts(essay, *(f"e{n}" for n in range(10)), benchmark=True)
    post(api, simulated(examinees=150, raters=4, slots=2, severity_sd=0.8))
    before = scores()
    add_ratings(essay, *((f"e{n}", f"trainee {k}", 1) for n in range(10) for k in range(4)))
    assert scores() == before
    assert [row["counted"] for row in api.get(f"{ONE}raters/").data["results"]] == [True] * 4 + [False] * 4


def test_with_every_rating_withdrawn_no_estimate_is_left(essay, api, lead, run_jobs):
    add_ratings(essay, ("e1", "a", 3))
    run_jobs("quick_fit")
    correct(lead, "e1", "a", "withdrawn")
    run_jobs("quick_fit", "full_fit")
    assert (api.get(f"{ONE}abilities/").data["results"], essay.fits.count()) == ([], 0)
    assert "No rating with a score counts" in lead.get(PAGE).text
    assert "No rating counts" in lead.get(essay.get_absolute_url()).text
    assert api.get(ONE).data["fitted_ratings"] == api.get(ONE).data["ratings"]


def test_a_task_that_only_a_monitored_rater_read_is_unrated_and_not_left_out(essay, api):
    change_plan(assessment=essay, cuts=PASS_AT_3, least_tasks=1)
    add_ratings(essay, ("e1", "a", 5), ("e2", "a", 5), ("e2", "b", 5), task="A")
    add_ratings(essay, ("e1", "machine", 1), ("e2", "machine", 4), ("e2", "b", 4), task="B")
    api.post(f"{ONE}members/", {"rater": "machine", "counted": False})
    make_fit(essay)
    assert release(api) == {"e1": (5, "", "unrated"), "e2": (4.5, "Pass", "")}


def test_a_new_scale_judges_every_script_again(db, api):
    essay = make_assessment(min_score=0, max_score=10)
    add_ratings(essay, ("e1", "a", 1), ("e1", "b", 3), criterion="style")
    assert api.get(f"{ONE}referrals/").data["results"] == []
    api.patch(ONE, {"scales": [{"criterion": "style", "min_score": 1, "max_score": 4}]})
    assert [row["examinee"] for row in api.get(f"{ONE}referrals/").data["results"]] == ["e1"]


def test_a_fit_that_does_not_converge_leaves_ways_on(essay, api, lead, run_jobs):
    add_ratings(essay, ("e1", "a", 3), ("e1", "b", 4))
    failed = make_fit(essay, severity={"a": 1}, converged=False)
    assert all(way in lead.get(PAGE).text for way in ("Fit again", "simpler model", "Report raw means"))
    assert api.post(f"{ONE}releases/", {"fit": failed.pk}).status_code == 409
    api.patch(f"{ONE}scoring/", {"reported_score": "raw"})
    assert release(api) == {"e1": (3.5, "", "")}

    api.patch(f"{ONE}scoring/", {"reported_score": "fair"})
    assert lead.post("/assessments/essay/fits/start/", {"release": ""}).url == PAGE
    run_jobs("quick_fit", "full_fit")
    again = essay.fits.newest_first().first()
    assert (again.tier, again.summary["seed"]) == ("full", failed.summary["seed"] + 1)
    assert essay.releases.get().fit == failed


def test_adding_and_pausing_a_monitored_machine_moves_no_released_score(essay, api, run_jobs):
    change_plan(assessment=essay, cuts=PASS_AT_3)
    season = simulated(examinees=150, raters=4, slots=2, severity_sd=0.8)
    post(api, season)
    run_jobs("quick_fit", "full_fit")
    before = release(api)
    api.post(f"{ONE}members/", {"rater": "machine", "counted": False})
    post(api, season.iloc[::2].assign(id="m" + season["id"], rater="machine", score=5))
    api.post(f"{ONE}members/", {"rater": "machine", "paused": True})
    run_jobs("quick_fit", "full_fit")
    assert release(api, "?afresh=true") == before
    assert essay.members.get().changed_by is not None
