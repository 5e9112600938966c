from itembank.accounts.roles import Role
from raters.scoring.services.plans import change_plan
from tests.access import Rule
from tests.raters.samples import make_assessment
from tests.scoring.samples import PASS_AT_3, add_ratings, make_fit

LEAD = [Role.SCORING_LEAD]


def table(users):
    essay = make_assessment()
    change_plan(assessment=essay, cuts=PASS_AT_3)
    for task in "AB":
        add_ratings(essay, ("e1", "a", 3), ("e1", "b", 4), task=task, criterion="style")
    make_fit(essay, severity={"a": 1})
    rating = essay.ratings.first()
    return {
        "scoring:score_rules": [Rule(LEAD, ("essay",)), Rule(LEAD, ("essay",), "POST")],
        "scoring:examinee": Rule([*LEAD, Role.PSYCHOMETRICIAN], ("essay", rating.examinee_id)),
        "scoring:correct": [Rule(LEAD, ("essay", rating.pk)), Rule(LEAD, ("essay", rating.pk), "POST")],
    }
