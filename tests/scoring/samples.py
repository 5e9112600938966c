"""Small assessments, and fits whose numbers a test chooses."""

from datetime import UTC, datetime
from uuid import uuid4

import pandas as pd

from itembank.accounts.models import User
from itembank.accounts.roles import Role
from raters.analysis import Analysis
from raters.loading import load_design, settings_of
from raters.models import Alert, Rater
from raters.publishing import publish
from raters.scoring.assigning import next_assignment
from raters.scoring.marking import Marks, rate
from raters.scoring.panel import seat_rater
from raters.scoring.scripts import NewScript, store_scripts
from raters.scoring.tallying import catch_up
from raters.selectors import current_counter
from raters.storing import NewRating, store_ratings
from raters.tables.linking import linked_groups

ONE = "/api/v1/assessments/essay/"
PASS_AT_3 = [{"grade": "Pass", "score": 3}]
MARCH = datetime(2026, 3, 2, tzinfo=UTC)


def add_scripts(assessment, *examinees, text="Records are worth keeping.", **fields):
    store_scripts(batches={assessment: [NewScript(examinee, text, **fields) for examinee in examinees]})


def add_ratings(assessment, *rows, rated_at=MARCH, **fields):
    """Each row is an examinee, a rater, and a score or a condition. Returns the ratings' ids."""
    ratings = [
        NewRating(uuid4().hex, examinee, rater, None, rated_at, **fields)._replace(
            **{"condition" if isinstance(mark, str) else "score": mark}
        )
        for examinee, rater, mark in rows
    ]
    store_ratings(batches={assessment: ratings}, user=None)
    catch_up(assessment=assessment)
    return [rating.id for rating in ratings]


def seat(assessment, name):
    return seat_rater(assessment=assessment, user=User.objects.create_user(name, roles=[Role.RATER]))


def score_next(member, score=3):
    if assignment := next_assignment(member=member):
        marks = Marks({}, score) if isinstance(score, str) else Marks({"": score})
        rate(assignment=assignment, marks=marks, user=member.rater.user)
    return assignment


def make_alert(assessment, rater, since=None):
    finding = {"kind": "drift", "direction": "harsher", "size": 1, "points": -1, "ratings": 20, "since_slot": 1}
    who = Rater.objects.filter(code=rater).first()
    return Alert.objects.create(assessment=assessment, rater=who, since=since, message="Harsher.", **finding)


def make_fit(assessment, fair=None, *, converged=True, separable=True):
    """A full fit in which a fair score is the raw mean, unless `fair` has one for the examinee's code."""
    counter = current_counter(assessment)
    design = load_design(assessment, counter)
    rater_groups, groups = linked_groups(design.ratings, design.anchors)
    scores = pd.Series(design.ratings.score).groupby(design.ratings.examinee)
    examinee = design.examinees["examinee"].astype("int64")
    codes = examinee.map(dict(assessment.ratings.values_list("examinee", "examinee__code")))
    fair_score = codes.map(fair or {}).astype(float).fillna(scores.mean())
    abilities = pd.DataFrame({"examinee": examinee, "attempt": design.examinees["attempt"], "linked_group": groups})
    course = {"slot": 1, "label": "2 Mar", "severity": 0.25, "lower": 0.0, "upper": 0.5, "ratings": 1}
    tables = {
        "abilities": abilities.assign(
            ability=fair_score - 3, sd=0.5, raw_mean=scores.mean(), fair_score=fair_score, fair_score_sd=0.4
        ).assign(ratings=scores.size()),
        "raters": pd.DataFrame({"rater": design.raters, "severity": 0.25, "linked_group": rater_groups}),
        "severity": pd.DataFrame({"rater": design.raters, **course}),
        "panel": pd.DataFrame([course]),
        "items": pd.DataFrame(design.items),
    }
    summary = {"tier": "full", "model": "adaptive", "converged": converged, "seed": 1, "cautions": [], "seconds": 1}
    summary |= {"slots": 2, "timed": True, "shift_separable": separable}
    analysis = Analysis(summary, tables)
    return publish(assessment=assessment, counter=counter, settings=settings_of(assessment), analysis=analysis)
