"""Making scores official, and reading them back."""

import numpy as np
import pandas as pd
from django.db import transaction
from django.db.models import F, QuerySet

from itembank.accounts.models import User
from itembank.bulk import copy_rows, read_frame
from itembank.errors import Conflict
from raters.models import Assessment, Fit, Rating
from raters.scoring.models import Release, ReleasedScore
from raters.scoring.outcomes import obstacle, scores_from, summarise_scores
from raters.scoring.plans import lock_plan
from raters.scoring.rules.scores import SITTING
from raters.scoring.tallying import tally_new_ratings
from raters.selectors import releasable_fit

COLUMNS = {
    "attempt": "int64",
    "score": "float64",
    "grade": "str",
    "adjusted": "str",
    "condition": "str",
    **dict.fromkeys(("raw_mean", "fair_score", "fair_score_sd", "ability", "sd"), "float64"),
    "ratings": "int64",
}


def latest_release(assessment: Assessment) -> Release | None:
    return assessment.releases.order_by("-number").first()


@transaction.atomic
def release_scores(
    *, assessment: Assessment, fit_id: int, user: User, note: str = "", grading: str = ""
) -> tuple[Release, bool]:
    """The release, and whether it is new. `fit_id` and the `grading` fingerprint are what the user looked at."""
    plan = lock_plan(assessment)
    # From here to the commit, no rating can arrive and no setting change.
    assessment.refresh_from_db(from_queryset=Assessment.objects.select_for_update(no_key=True))
    if grading not in ("", plan.grading.fingerprint):
        raise Conflict("The cut scores have changed since you looked. Look again before you release.")
    fit = releasable_fit(assessment)
    earlier = assessment.releases.filter(fit=fit_id).order_by("-number").first()
    if earlier and earlier.grading == plan.grading:
        return earlier, False
    if fit is None or fit.pk != fit_id:
        cause = obstacle(assessment) or "There is a newer fit than the one named. Look at its scores first."
        raise Conflict(f"{cause} A release needs a converged full fit of every current rating.", field="fit")

    tally_new_ratings(plan)
    scores = scores_from(plan, fit).sort_values(SITTING)
    if scores.empty:
        raise Conflict("There is nobody to release: every rating is of a benchmark script.")
    previous = latest_release(assessment)
    release = Release.objects.create(
        assessment=assessment,
        number=previous.number + 1 if previous else 1,
        fit=fit,
        cuts=plan.cuts,
        lowest_grade=plan.lowest_grade,
        examinees=len(scores),
        summary=summarise_scores(plan, fit, scores),
        note=note,
        released_by=user,
    )
    Fit.objects.filter(pk=fit.pk).update(kept=True)
    names = np.array([*plan.grading.grades, ""], dtype=object)  # the last is for NO_GRADE
    rows = scores.assign(release=release.pk, grade=names[scores["level"]])[["release", "examinee", *COLUMNS]]
    columns = (rows[name].astype(object).where(rows[name].notna(), None) for name in rows)
    copy_rows(ReleasedScore, rows.columns.tolist(), zip(*columns, strict=True))
    return release, True


def ratings_behind(release: Release, examinee_id: int, attempt: int) -> QuerySet[Rating]:
    """The ratings of one attempt that the release's fit saw, whatever has been added or corrected since."""
    ratings = Rating.objects.current(release.fit.counter).filter(assessment=release.assessment_id)
    return ratings.filter(examinee=examinee_id, attempt=attempt).select_related("rater", "examinee").order_by("pk")


def export_scores(*, release: Release) -> pd.DataFrame:
    scores = release.scores.order_by("pk").annotate(code=F("examinee__code"), group=F("examinee__group"))
    table = read_frame(scores, {"code": "str", "group": "str"} | COLUMNS).rename(columns={"code": "examinee"})
    return table.assign(adjusted=table["adjusted"] == "t", release=release.number, fit=release.fit_id)
