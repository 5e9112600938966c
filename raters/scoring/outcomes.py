"""What a release from a fit would hold, and what the lead should know first."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from django.db.models import Exists, OuterRef, Q

from itembank.bulk import read_frame
from itembank.delivery.models import Examinee
from raters.estimates import read_table
from raters.models import Assessment, Fit
from raters.scoring.models import Plan, Referral, Script
from raters.scoring.models.scripts import UNREAD
from raters.scoring.rules.scores import NO_GRADE, SITTING, final_scores, sitting_keys
from raters.selectors import current_counter, stored_ratings
from raters.sentences import TASKS_APART

UNRATED = "unrated"
CONFOUNDED = (
    "A drift of the whole panel cannot be told apart from a change in the examinees, as too few scripts were rated in "
    "more than one period. If the whole panel did drift, these scores do not correct for it."
)


def scores_from(plan: Plan, fit: Fit, abilities: pd.DataFrame | None = None) -> pd.DataFrame:
    """As `final_scores`, without benchmarks. Examinees none of whose scripts has been read are left out."""
    assessment, types = plan.assessment, dict.fromkeys(SITTING, "int64")
    abilities = read_table(fit, "abilities") if abilities is None else abilities
    scripts = assessment.scripts
    coded = read_frame(scripts.filter(~Q(condition=""), benchmark=False), types | {"condition": "str"})
    conditions = coded
    if assessment.tasks.count() > 1:
        unread = read_frame(scripts.filter(UNREAD), types)
        begun = sitting_keys(unread).isin(sitting_keys(abilities))
        conditions = pd.concat([coded, unread[begun].assign(condition=UNRATED)])
    scores = final_scores(
        abilities,
        rater_groups=read_table(fit, "raters")["linked_group"],
        conditions=conditions.sort_values("condition").drop_duplicates(SITTING),
        grading=plan.grading,
    )
    live = Script.objects.filter(
        assessment=assessment, examinee=OuterRef("examinee"), attempt=OuterRef("attempt"), benchmark=False
    )
    benchmarks = read_frame(scripts.filter(~Exists(live), benchmark=True), types)
    anchored = Examinee.objects.filter(code__in=assessment.anchors.filter(facet="examinee").values("name"))
    left_out = sitting_keys(scores).isin(sitting_keys(benchmarks))
    return scores[~left_out & ~scores["examinee"].isin(anchored.values_list("pk", flat=True))]


def summarise_scores(plan: Plan, fit: Fit, scores: pd.DataFrame) -> dict[str, Any]:
    """Plain JSON, which a release keeps."""
    level, raw_level = scores["level"].to_numpy(), scores["raw_level"].to_numpy()
    grades = plan.grading.grades
    raw, final = (np.bincount(each[each != NO_GRADE], minlength=len(grades)).tolist() for each in (raw_level, level))
    counts = {
        "examinees": len(scores),
        "raised": int((level > raw_level).sum()),
        "lowered": int((level < raw_level).sum()),
        "unadjusted": int((~scores["adjusted"] & scores["score"].notna()).sum()),
        "ungraded": int((level == NO_GRADE).sum()),
    }
    return {
        **counts,
        "grades": [
            {"grade": grade, "cut": cut, "by_raw_mean": by_raw, "by_score": by_score}
            for grade, cut, by_raw, by_score in zip(
                grades, [None, *plan.grading.scores.tolist()], raw, final, strict=True
            )
            if plan.cuts
        ],
        "cautions": list(_cautions(plan.assessment, fit, counts)),
    }


def _cautions(assessment: Assessment, fit: Fit, counts: dict[str, int]) -> Iterator[str]:
    if fit.summary["slots"] > 1 and not fit.summary["shift_separable"]:
        yield CONFOUNDED
    if TASKS_APART in fit.summary["cautions"]:
        yield TASKS_APART
    found = {
        "Examinees whose raters are not linked to the rest, and who get their raw mean unadjusted": counts[
            "unadjusted"
        ],
        "Examinees with a script that is coded or unrated, who get no grade": counts["ungraded"],
        "Scripts that nobody has rated yet": assessment.scripts.filter(UNREAD).count(),
        "Scripts that await adjudication or another reading": Referral.objects.open()
        .filter(assessment=assessment)
        .count(),
    }
    yield from (f"{text}: {count:,}." for text, count in found.items() if count)


def obstacle(assessment: Assessment) -> str:
    """Why nothing can be released just now. Blank if something can."""
    if not (stored := stored_ratings(assessment)):
        return "There are no ratings yet."
    full = assessment.fits.filter(tier=Fit.Tier.FULL).newest_first().defer("summary", "settings").first()
    if full is None:
        return "There is no full fit yet."
    if full.counter < current_counter(assessment):
        if full.ratings == stored:
            return "The assessment's settings have changed since the last full fit."
        return f"The last full fit saw {full.ratings:,} of the {stored:,} ratings."
    return "" if full.converged else "The full fit did not converge."
