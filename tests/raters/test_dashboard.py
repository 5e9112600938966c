import re

import pandas as pd
from django.db import connection
from django.test.utils import CaptureQueriesContext
from playwright.sync_api import expect

from itembank.accounts.roles import Role
from itembank.db.tables import read_table
from raters import demo
from raters.api.tables import TABLES
from raters.models import Assessment
from raters.selectors.progress import newest_fit
from tests.raters.samples import make_assessment, post, simulated

TABS = ["", "alerts/", "raters/", "scale/", "bias/", "examinees/", "examinees/?show=moved", "fits/", "files/"]
MARKUP = "<script>alert(1)</script>"


def test_the_demo_has_faults_to_find_on_every_page(api, run_jobs, client_for):
    demo.load()
    run_jobs("quick_fit")
    assessment, client = Assessment.objects.get(), client_for(Role.SCORING_LEAD)
    found = set(assessment.alerts.values_list("rater__code", "kind"))
    assert found >= {
        ("S03", "drift"),
        ("S08", "drift"),
        ("S05", "severity"),
        ("S10", "inconsistency"),
        ("S11", "range"),
    }
    for tab in [*TABS, "raters/one/?rater=S03", "files/report.html", "files/abilities.xlsx"]:
        assert client.get(f"/assessments/{demo.SLUG}/{tab}").status_code == 200, tab
    assert "Rater S03 has grown harsher" in client.get("/").text
    assert set(read_table(newest_fit(assessment), "bias").query("flagged")["rater"]) == {"S06"}
    assert "sim-writer-017" in client.get(f"/assessments/{demo.SLUG}/examinees/?q=sim-writer-017").text
    for name in TABLES:
        row = api.get(f"/api/v1/assessments/{demo.SLUG}/{name.replace('_', '-')}/").json()["results"][0]
        assert {*row, "key"} == set(read_table(newest_fit(assessment), name).columns) - {"rating"}


def test_names_stay_text_and_queries_stay_few(api, run_jobs, client_for):
    client, counts = client_for(Role.PSYCHOMETRICIAN), []
    for slug, raters in (("few", 3), ("many", 30)):
        make_assessment(slug, name=MARKUP)
        season = simulated(examinees=90, raters=raters, slots=3, categories=(5, 5))
        post(api, season.assign(**{name: MARKUP + season[name] for name in ("examinee", "rater", "criterion")}), slug)
        run_jobs("quick_fit")
        with CaptureQueriesContext(connection) as queries:
            for tab in [*TABS, f"raters/one/?rater={MARKUP}r1"]:
                assert MARKUP not in client.get(f"/assessments/{slug}/{tab}").text
        counts.append(len(queries))
    assert counts[1] <= counts[0] + 4  # an alert's plot may need one more table


def test_a_page_is_sent_again_only_when_there_is_news(api, run_jobs, client_for):
    make_assessment()
    client = client_for(Role.SCORING_LEAD)
    shown = {"HX-Request": "true", "Shown": re.search(r'"Shown": "(.*?)"', client.get("/assessments/essay/").text)[1]}
    post(api, simulated(examinees=20, raters=2))
    assert client.get("/assessments/essay/", headers=shown).status_code == 204
    run_jobs("quick_fit")
    assert client.get("/assessments/essay/", headers=shown).status_code == 200


def test_hayashis_ratings_posted_in_batches_show_the_drift_without_a_reload(
    shared_data, api, run_jobs, make_user, sign_in, live_server
):
    file = pd.read_csv(shared_data / "raters" / "hayashi_all16.csv").set_axis(
        ["examinee", "rater", "day", "score"], axis=1
    )
    file = file.assign(
        id=file.index, rated_at=pd.Timestamp("2026-03-01 10:00Z") + pd.to_timedelta(file["day"], unit="D")
    )
    make_assessment()
    page = sign_in(make_user(Role.SCORING_LEAD))
    page.goto(f"{live_server.url}/assessments/essay/")
    expect(page.get_by_text("Estimates appear here")).to_be_visible()
    for _, batch in file.groupby("day"):
        post(api, batch.drop(columns="day"))
        run_jobs("quick_fit")
    expect(page.locator("#fitted")).to_have_text("2,144")

    def course(rater):
        points = page.locator(f'[data-rater="{rater}"] circle title')
        expect(points).to_have_count(4)
        return [float(re.search(r": ([-+][\d.]+)", text)[1]) for text in points.all_text_contents()]

    harsher, milder = course(11), course(12)
    assert (harsher[3] - harsher[0] > 1, milder[3] - milder[0] < -0.5) == (True, True)

    page.get_by_role("link", name="Alerts", exact=True).click()
    card = page.locator(".card", has_text="Rater 11 has grown harsher")
    card.get_by_label("What was done").fill("Retrained")
    card.get_by_role("button", name="Acknowledge").click()
    expect(card).to_contain_text(re.compile("Acknowledged by .*Retrained"))


def test_pages_before_the_first_rating(client_for):
    make_assessment()
    client = client_for(Role.SCORING_LEAD)
    assert {client.get(f"/assessments/essay/{tab}").status_code for tab in TABS} == {200}
