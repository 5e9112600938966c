from itembank.accounts.roles import Role
from itembank.accounts.scopes import Scope
from tests.access import Rule

READ, WRITE = Rule([Scope.DELIVERY]), Rule([Scope.DELIVERY], method="POST")


def table(users):
    return {
        "delivery:upload": Rule([Role.PSYCHOMETRICIAN]),
        "api:examinees": [READ, WRITE],
        "api:sessions": [READ, WRITE],
        "api:responses": WRITE,
        "admin:delivery_examinee_changelist": Rule([Role.PSYCHOMETRICIAN, Role.SCORING_LEAD]),
        **{
            f"admin:delivery_{name}_changelist": Rule([Role.PSYCHOMETRICIAN])
            for name in ("session", "response", "batch")
        },
    }
