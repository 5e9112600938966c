"""Both main jobs in a browser, from an empty database through real workers."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.client import Api
from tests.conftest import sign_in_at
from tests.processes import environment, run, serving
from tests.word_bank import write_word_bank

PATIENT = {"timeout": 400_000}
START = datetime(2026, 3, 2, 9, tzinfo=UTC)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    env = environment(tmp_path_factory.mktemp("data"))
    with serving(env) as server:
        server.env = env
        server.api = Api(server.address, run(env, "token", "delivery").stdout.strip())
        yield server


def post_by_day(server, page, slug, ratings):
    """Post a day's ratings at a time, while the dashboard stays open."""
    page.goto(f"{server.address}/assessments/{slug}/")
    for day, batch in ratings.groupby("day"):
        rated_at = (START + timedelta(days=day) + pd.to_timedelta(np.arange(len(batch)), "s")).map(datetime.isoformat)
        rows = batch.assign(id=batch.index, assessment=slug, rated_at=rated_at).drop(columns="day")
        server.api("ratings/", rows.astype(str).assign(score=batch["score"]).to_dict("records"))
        expect(page.locator("#fitted")).to_contain_text(f"{(ratings['day'] <= day).sum():,}", **PATIENT)
    expect(page.locator("[data-rater] circle")).to_have_count(len(ratings.groupby(["rater", "day"])))


def plotted_severities(page, rater):
    notes = page.locator(f'[data-rater="{rater}"] circle title').all_text_contents()
    return [float(re.search(r"[-+]?\d+\.\d\d", note.replace("−", "-"))[0]) for note in notes]


def simulated_ratings():
    """Five raters read every script. From the third day, rater 0 is a point harsher."""
    rng = np.random.default_rng(0)
    examinee, rater = np.divmod(np.arange(600), 5)
    day = examinee // 30
    latent = 3 + rng.normal(0, 0.9, 120)[examinee] - ((rater == 0) & (day >= 2)) + rng.normal(0, 0.5, 600)
    return pd.DataFrame({"examinee": examinee, "rater": rater, "day": day, "score": latent.round().clip(1, 5)})


def test_ratings_are_refitted_and_a_new_item_is_predicted(server, page, tmp_path):
    sign_in_at(page, server.address, "admin", server.password)

    server.api("assessments/", {"slug": "essay", "name": "Essay", "min_score": 1, "max_score": 5})
    post_by_day(server, page, "essay", simulated_ratings())
    drifting, steady = plotted_severities(page, 0), plotted_severities(page, 1)
    assert drifting[-1] - drifting[0] > 1 > 2 * abs(steady[-1] - steady[0])
    expect(page.locator('[data-rater="0"] .badge').first).to_have_text("drift")

    page.goto(f"{server.address}/items/new/")
    page.get_by_label("Question").fill('Which is closest in meaning to "rapid"?')
    for letter, word in zip("ABCD", ["quick", "heavy", "plain", "sour"], strict=True):
        page.get_by_label(f"Option {letter}", exact=True).fill(word)
    page.get_by_label("Option A is correct").check()
    page.get_by_role("button", name="Submit for review").click()
    panel = page.locator("#prediction")
    expect(panel).to_contain_text("needs 20 more")
    expect(panel.get_by_role("img")).to_have_count(0)

    page.evaluate("window.neverReloaded = true")
    write_word_bank(tmp_path)
    run(server.env, "import", "items", tmp_path / "items.csv", "--status", "operational")
    run(server.env, "import", "responses", tmp_path / "responses.csv")
    expect(panel.get_by_role("img", name="Predicted response curve")).to_be_visible(**PATIENT)
    expect(panel).to_contain_text(
        re.compile(r"Difficulty \(b\)\s+−?\d\.\d\d .* to .*\s+Discrimination \(a\)\s+\d\.\d\d")
    )
    assert page.evaluate("window.neverReloaded")
    assert [predictor["method"] for predictor in server.api.rows("predictors/")] == ["auto"]


def test_hayashis_ratings_give_the_published_picture(server, page, shared_data):
    ratings = pd.read_csv(shared_data / "raters/hayashi_all16.csv").set_axis(
        ["examinee", "rater", "day", "score"], axis=1
    )
    published = pd.read_csv(shared_data / "raters/hayashi_published_rater_estimates.csv", index_col="rater")
    sign_in_at(page, server.address, "admin", server.password)
    server.api(
        "assessments/", {"slug": "hayashi", "name": "Hayashi", "min_score": 1, "max_score": 5, "model": "markov"}
    )
    post_by_day(server, page, "hayashi", ratings)

    shown = np.array([plotted_severities(page, rater) for rater in published.index]) / 1.7
    assert np.sqrt(np.mean((shown - published.filter(like="beta").to_numpy()) ** 2)) < 0.05
    page.get_by_role("link", name="Alerts").first.click()
    expect(page.get_by_text("Rater 11 has grown harsher")).to_be_visible()
    expect(page.get_by_text("Rater 12 has grown more lenient")).to_be_visible()
