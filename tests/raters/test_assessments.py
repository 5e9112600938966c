import pytest

from itembank.accounts.roles import Role
from raters.models import Assessment
from raters.selectors.progress import current_counter
from tests.raters.samples import make_assessment, rating

URL = "/api/v1/assessments/"
ESSAY = {"slug": "essay", "name": "Essay", "min_score": 1, "max_score": 5}


def test_creating_is_safe_to_retry(api):
    body = ESSAY | {"scales": [{"task": "letter", "min_score": 0, "max_score": 2}]}
    first, again = api.post(URL, body), api.post(URL, body)
    assert (first.status_code, again.status_code, first.data) == (201, 200, again.data)
    assert (first.data["ratings"], first.data["fitted_ratings"], first.data["model"]) == (0, 0, "adaptive")
    assert api.post(URL, ESSAY | {"max_score": 6}).status_code == 409


@pytest.mark.parametrize(
    "change",
    [
        {"max_score": 1},
        {"max_score": 100},
        {"max_score": 4.5},
        {"score_step": 0},
        {"time_zone": "Mars/Base"},
        {"model": "best"},
        {"slot_size": 0},
        {"scales": [{"min_score": 0, "max_score": 2}]},
        {"anchors": [{"facet": "rater", "name": "r1", "value": 0}] * 2},
    ],
)
def test_impossible_settings_are_refused(api, change):
    assert api.post(URL, ESSAY | change).status_code == 400
    assert not Assessment.objects.exists()


def test_a_change_of_settings_asks_for_a_refit_and_a_new_name_does_not(api):
    assessment = make_assessment()
    assert api.patch(f"{URL}essay/", {"name": "Letter"}).data["name"] == "Letter"
    assert current_counter(assessment) == 0
    anchors = [{"facet": "rater", "name": "r1", "value": 0.5}]
    assert api.patch(f"{URL}essay/", {"anchors": anchors, "model": "markov"}).data["anchors"] == anchors
    assert current_counter(assessment) == 1


def test_a_scale_cannot_strand_stored_scores(api):
    make_assessment()
    api.post("/api/v1/ratings/", [rating(score=5)])
    assert api.patch(f"{URL}essay/", {"max_score": 4}).status_code == 409
    assert Assessment.objects.get().max_score == 5


def test_the_admin_follows_the_same_rules(api, client_for):
    assessment = make_assessment()
    api.post("/api/v1/ratings/", [rating(score=5)])
    client, url = client_for(Role.SCORING_LEAD), f"/admin/raters/assessment/{assessment.pk}/change/"
    form = ESSAY | {"score_step": 1, "model": "static", "time_zone": "UTC", "slot_rule": "day", "slot_size": 50}
    form |= {f"{inline}-{count}_FORMS": 0 for inline in ("scales", "anchors") for count in ("TOTAL", "INITIAL")}
    assert "Nothing was saved" in client.post(url, form | {"max_score": 4}, follow=True).text
    assert (Assessment.objects.get().model, current_counter(assessment)) == ("adaptive", 1)
    assert "do not lead" in client.post("/admin/raters/assessment/add/", form | {"slug": "b", "score_step": 3}).text
    assert client.post(url, form).url == "/assessments/essay/"
    assert client.post(url, form | {"_continue": ""}).url == url
    assert (Assessment.objects.get().model, current_counter(assessment)) == ("static", 2)


def test_the_form_creates_one_or_says_what_is_wrong(client_for):
    client = client_for(Role.SCORING_LEAD)
    form = ESSAY | {"score_step": 1, "model": "adaptive", "time_zone": "UTC", "slot_rule": "auto", "slot_size": 50}
    assert "do not lead from 1 to 5" in client.post("/assessments/+new/", form | {"score_step": 3}).text
    assert client.post("/assessments/+new/", form)["Location"] == "/assessments/essay/"
