"""Times scoring's pages, calls and jobs on one large simulated assessment, in a database of its own.

Requests go through Django's test client, so the times hold everything but the network. Sampling a full fit of this
size would take far longer than all the rest, so the quick fit is marked as a converged full one, to have something
to release.
"""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any

import click
import numpy as np

from itembank.local.database import database

BATCH = 25_000
RATERS = 200
TEXT = "A simulated script, which says the same thing again and again. " * 10
ONE = "/assessments/large/"


def timed(label: str, action: Callable[[], Any], rounds: int = 1) -> Any:
    from django.db import connection

    seconds = []
    for _ in range(rounds):
        queries, start = count(), time.perf_counter()
        with connection.execute_wrapper(lambda run, *arguments, tick=queries.__next__: (tick(), run(*arguments))[1]):
            result = action()
        seconds.append(time.perf_counter() - start)
    assert getattr(result, "status_code", 200) < 400, result.content
    click.echo(f"{label:52} {statistics.median(seconds):7.2f} s, at most {max(seconds):6.2f} {next(queries):5} queries")
    return result


def fill(scripts: int, api: Any) -> None:
    """All but a fiftieth of the scripts are rated, and a fifth of those twice."""
    from raters.engine.simulation import Season, simulate
    from raters.scoring.services.plans import change_plan
    from raters.scoring.services.tallying import catch_up
    from raters.services.assessments import create_assessment
    from raters.services.ratings import NewRating, store_ratings

    assessment, _ = create_assessment(slug="large", name="Large (simulated)", min_score=1, max_score=5)
    change_plan(assessment=assessment, cuts=[{"grade": "Pass", "score": 3}])
    starts = iter(range(0, scripts, BATCH))

    def post_scripts() -> Any:
        numbers = range(start := next(starts), min(start + BATCH, scripts))
        return api.post(
            "/api/v1/scripts/", [{"assessment": "large", "examinee": f"e{n}", "text": TEXT} for n in numbers]
        )

    timed(f"POST scripts/, {BATCH:,} a batch", post_scripts, rounds=-(-scripts // BATCH))
    season = Season(examinees=scripts * 49 // 50, raters=RATERS, walk_sd=0.1, jumps={1: (0.5, 1.5)})
    ratings, start = simulate(season).ratings, datetime.now(UTC) - timedelta(days=season.slots)
    kept = np.flatnonzero((np.arange(len(ratings)) % 2 == 0) | (ratings.examinee % 5 == 0))
    columns = (ratings.examinee, ratings.rater, ratings.score, ratings.time)
    for part in np.array_split(kept, 20):
        batch = [
            NewRating(str(n), f"e{examinee}", f"r{rater}", score, start + timedelta(seconds=seconds))
            for n, examinee, rater, score, seconds in zip(part, *(each[part].tolist() for each in columns), strict=True)
        ]
        store_ratings(batches={assessment: batch}, user=None)
    timed(f"Tally of {len(kept):,} ratings (a job)", lambda: catch_up(assessment=assessment))


def signed_in(name: str, role: str) -> Any:
    from django.test import Client

    from itembank.accounts.models import User

    client = Client(SERVER_NAME="localhost")
    client.user = User.objects.get_or_create(username=name, defaults={"roles": [role]})[0]
    client.force_login(client.user, backend="django.contrib.auth.backends.ModelBackend")
    return client


def score(assessment: Any, label: str) -> None:
    from raters.scoring.services.panel import seat_rater

    raters = [signed_in(f"r{n}", "rater") for n in range(RATERS)]
    for rater in raters:
        seat_rater(assessment=assessment, user=rater.user, code=rater.user.username)
    screens = [(rater, rater.post("/scoring/large/next/").url) for rater in raters[:10]]

    def rate() -> Any:
        rater, url = screens.pop(0)
        page = rater.post(url, {"score:": "3"}, follow=True)
        screens.append((rater, page.redirect_chain[-1][0]))
        return page

    timed(label, rate, rounds=100)


def measure(api: Any) -> None:
    from itembank.jobs.kinds import Run
    from itembank.privacy.services import erase_examinee
    from raters.models import Assessment
    from raters.selectors.progress import current_counter
    from raters.services.fits import quick_fit

    assessment, lead = Assessment.objects.get(slug="large"), signed_in("lead", "scoring_lead")

    def page(label: str, url: str, client: Any = lead) -> None:
        timed(label, lambda: client.get(url), rounds=3)

    def refit() -> Any:
        timed("Quick fit (a job)", lambda: quick_fit(Run(str(assessment.pk), current_counter(assessment))))
        assessment.fits.filter(pk=assessment.fits.latest("pk").pk).update(tier="full", converged=True)
        return assessment.fits.latest("pk")

    score(assessment, "Save a rating and show the next script")
    fit = refit()
    alert = assessment.alerts.standing().filter(rater__code="r1").earliest("pk")
    disputed = assessment.referrals.open().disputed().earliest("pk")
    page("Home page of the lead", "/")
    page("Scoring tab", f"{ONE}scoring/")
    page("Adjudication list", f"{ONE}referrals/")
    page("Adjudication screen", f"{ONE}referrals/{disputed.pk}/")
    page("A rater's feedback", "/scoring/large/feedback/", signed_in("r1", "rater"))
    page("An alert's page", f"{ONE}alerts/{alert.pk}/")
    page("Release page", f"{ONE}releases/")
    for label, url, wanted in (
        ("for an alert", f"{ONE}alerts/{alert.pk}/", 200),
        ("of all", f"{ONE}referrals/", 10_000),
    ):
        already = assessment.referrals.sent_back().filter(alert=alert if "alerts" in url else None).count()
        form = {"count": wanted, "already": already}
        timed(f"Send back {wanted:,} scripts {label}", lambda url=url, form=form: lead.post(f"{url}send-back/", form))
    page("GET referrals/, 1,000 rows", f"/api/v1{ONE}referrals/", api)

    number = timed("Release", lambda: api.post(f"/api/v1{ONE}releases/", {"fit": fit.pk})).data["number"]
    last = assessment.releases.get(number=number).scores.latest("pk")
    page("Released scores", f"{ONE}releases/{number}/")
    page("One score and its ratings", f"{ONE}releases/{number}/{last.pk}/")
    page("GET scores/, 1,000 rows", f"/api/v1{ONE}scores/", api)
    for ending in ("csv", "xlsx"):
        timed(f"Export as {ending.upper()}", lambda ending=ending: lead.get(f"{ONE}releases/{number}/scores.{ending}"))
    examinee, rating = f"{ONE}examinees/{last.examinee_id}/", f"{ONE}ratings/{last.examinee.ratings.first().pk}/"
    page("Release page, once released", f"{ONE}releases/")
    page("An examinee's page", examinee)
    page("The page that corrects a rating", rating)
    timed("Withdraw the rating", lambda: lead.post(rating, {"score": "withdrawn", "reason": "On appeal"}))
    fit = refit()
    page("Release page, with estimates held", f"{ONE}releases/")
    page("An examinee's page, with estimates held", f"{ONE}examinees/{disputed.script.examinee_id}/")
    timed("Release again", lambda: api.post(f"/api/v1{ONE}releases/", {"fit": fit.pk}))
    timed("Erase an examinee", lambda: erase_examinee(code=last.examinee.code, user=None))
    score(assessment, "The same, while scripts wait to be rated again")


@click.command()
@click.option("--scripts", default=500_000, show_default=True)
def main(scripts: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"ITEMBANK_DATA": folder, "DATABASE_URL": ""}
        with database():
            api = api_client()
            fill(scripts, api)
            measure(api)


def api_client() -> Any:
    from rest_framework.test import APIClient

    from itembank.accounts.scopes import Scope
    from itembank.accounts.services import issue_token

    token = issue_token(name="benchmark", scopes=list(Scope))
    return APIClient(SERVER_NAME="localhost", headers={"Authorization": f"Token {token}"})


if __name__ == "__main__":
    main()
