from itembank.accounts.roles import Role
from itembank.accounts.scopes import Scope
from itembank.items.models import Status
from tests.access import Rule
from tests.items.samples import make_item


def table(users):
    own = make_item("OWN", author=users[Role.AUTHOR], status=Status.SUBMITTED).current_id
    others_draft = make_item("DRAFT", author=users[Role.PSYCHOMETRICIAN]).current_id

    def by_item(method="GET"):
        return [
            Rule([Role.AUTHOR, Role.REVIEWER, Role.PSYCHOMETRICIAN], (own,), method),
            Rule([Role.PSYCHOMETRICIAN], (others_draft,), method),
        ]

    return {
        "predictions:panel": by_item(),
        "predictions:similar": by_item(),
        "predictions:retry": by_item("POST"),
        "predictions:accuracy": Rule([Role.PSYCHOMETRICIAN]),
        "predictions:train": Rule([Role.PSYCHOMETRICIAN], method="POST"),
        "api:predictions": Rule([Scope.ITEMS]),
        "api:predictors": Rule([Scope.ITEMS]),
        "admin:predictions_predictor_changelist": Rule([Role.PSYCHOMETRICIAN]),
        "admin:predictions_prediction_changelist": Rule([Role.PSYCHOMETRICIAN]),
    }
