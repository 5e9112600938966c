from playwright.sync_api import expect

from itembank.accounts.roles import Role
from raters.models import Rating
from raters.scoring.models import Task
from raters.scoring.panel import seat_rater
from raters.scoring.plans import change_plan
from tests.raters.samples import make_assessment
from tests.scoring.samples import add_ratings, add_scripts, make_alert, make_fit


def test_a_rater_scores_with_the_keyboard_alone(sign_in, make_user):
    scales = {"band": (0, 9, 0.5), "content": (0, 12, 1), "style": (1, 5, 1)}
    names = ("min_score", "max_score", "score_step")
    essay = make_assessment(
        scales=[{"criterion": name, **dict(zip(names, scale, strict=True))} for name, scale in scales.items()]
    )
    change_plan(assessment=essay, benchmark_share=0)
    add_scripts(essay, *"abcde")
    assert Task.objects.get().criteria == list(scales)
    user = make_user(Role.RATER)
    seat_rater(assessment=essay, user=user)
    page = sign_in(user)
    page.get_by_role("button", name="Score").click()

    typed = {
        "6 . 5 1 2 4": [6.5, 12, 4],
        "7 1 Enter 3": [7, 1, 3],  # Enter ends a score that might have gone on
        "2 9 Backspace 8 5 9 Enter 1": [2, 8, 1],  # 9 is off the scale, and takes the 5 with it
        "3 4 5 o": [None] * 3,
        "b 0 0 1": [0, 0, 1],
    }
    for done, (keys, scores) in enumerate(typed.items()):
        expect(page.get_by_text(f"{done} rated")).to_be_visible()
        expect(page.locator(".typing")).to_be_visible()
        for key in keys.split():
            page.keyboard.press(key)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        assert list(Rating.objects.order_by("pk").values_list("score", flat=True))[3 * done :] == scores
    expect(page.get_by_text("has no script for you")).to_be_visible()


def test_a_lead_acts_on_an_alert_adjudicates_and_releases(sign_in, live_server, make_user):
    essay = make_assessment()
    add_scripts(essay, "e1", "e2")
    add_ratings(essay, ("e1", "a", 1), ("e1", "b", 4), ("e2", "a", 3))
    make_fit(essay)
    page = sign_in(make_user(Role.SCORING_LEAD))
    page.goto(f"{live_server.url}/assessments/essay/alerts/{make_alert(essay, 'a').pk}/")
    page.get_by_role("button", name="Pause a").click()
    page.get_by_role("button", name="Send back").click()
    page.get_by_role("link", name="1 still waits").click()
    page.get_by_role("link", name="Waiting for adjudication").click()
    page.get_by_role("link", name="Adjudicate").click()
    page.get_by_role("radio", name="3").check()
    page.get_by_role("button", name="Save and go on").click()
    expect(page.get_by_text("None.")).to_be_visible()

    page.goto(f"{live_server.url}/assessments/essay/releases/cuts/")
    page.get_by_label("Grade").first.fill("Pass")
    page.get_by_label("From a score of").first.fill("2.75")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Not ready to release")).to_be_visible()
    make_fit(essay, {"e1": 2.9})
    page.get_by_label("Released scores can never be changed").check()  # which appears without a reload
    page.get_by_role("button", name="Release 2 scores").click()
    page.get_by_role("link", name="e1").click()
    expect(page.locator(".stats")).to_contain_text("Grade Pass Score 2.90", use_inner_text=True)
    expect(page.locator("tbody tr")).to_have_count(3)
