"""With the real engine."""

import numpy as np

from itembank.accounts.roles import Role
from itembank.accounts.scopes import Scope
from raters import demo as season
from raters.models import Assessment
from raters.scoring import demo
from raters.scoring.models import Referral
from tests.raters.samples import post, simulated
from tests.scoring.samples import ONE, PASS_AT_3


def test_from_an_alert_to_released_scores_with_no_scripts_stored(essay, api_for, run_jobs):
    api = api_for(Scope.RATINGS, Scope.RESULTS, Scope.RELEASE)
    ratings = simulated(examinees=300, raters=4, slots=4, jumps={0: (0.5, 2.5)})
    api.patch(f"{ONE}scoring/", {"cuts": PASS_AT_3})
    post(api, ratings)
    run_jobs("quick_fit")
    alert = api.get(f"{ONE}alerts/?kind=drift&rater=r0").data["results"][0]
    api.post(f"{ONE}referrals/", {"alert": alert["id"], "total": 8})
    sent_back = api.get(f"{ONE}referrals/?reason=doubtful").data["results"]
    late = ratings[(ratings["rater"] == "r0") & (ratings["rated_at"] >= alert["since"])]["examinee"]
    distance = {
        row["examinee"]: abs(row["fair_score"] - 3) / row["fair_score_sd"]
        for row in api.get(f"{ONE}abilities/").data["results"]
    }
    undisputed = set(late) - {row["examinee"] for row in api.get(f"{ONE}referrals/?reason=discrepant").data["results"]}
    assert [distance[row["examinee"]] for row in sent_back] == sorted(map(distance.get, undisputed))[:8]

    again = ratings.tail(8).assign(examinee=[row["examinee"] for row in sent_back], rater="senior", score=3)
    post(api, again.assign(id="again-" + again["id"]))
    assert api.get(f"{ONE}referrals/?reason=doubtful").data["results"] == []
    run_jobs("quick_fit")
    essay.fits.filter(pk=essay.fits.latest("pk").pk).update(tier="full", converged=True)  # to spare the sampler
    assert api.post(f"{ONE}releases/", {"fit": api.get(f"{ONE}releases/preview/").data["fit"]}).status_code == 201

    scores = {row["examinee"]: row for row in api.get(f"{ONE}scores/").data["results"]}
    gain = ratings["examinee"].map(lambda code: scores[code]["score"] - scores[code]["raw_mean"])
    harshly_rated = (ratings["rater"] == "r0") & (np.arange(len(ratings)) >= len(ratings) / 2)
    assert len(scores) == 300
    assert gain[harshly_rated].mean() > gain.mean() + 0.15


def test_the_demo_raters_feedback_is_about_nobody_else(db, run_jobs, client_for):
    season.load()
    demo.load()
    demo.load()
    assert Referral.objects.filter(assessment__slug=demo.SLUG).count() == 2
    run_jobs("quick_fit")
    assert Assessment.objects.get(slug=season.SLUG).alerts.exclude(rater__code=demo.RATER).exists()
    url = f"/scoring/{season.SLUG}/feedback/"
    html = client_for(demo.demo_user(Role.RATER)).get(url).text
    assert f"Rater {demo.RATER} has grown harsher" in html
    assert [code for n in range(1, 13) if (code := f"S{n:02}") in html.split("<main")[1]] == [demo.RATER]
    assert client_for(Role.RATER).get(url).status_code == 404
