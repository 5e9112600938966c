from itembank.accounts.roles import Role
from itembank.accounts.scopes import Scope
from tests.access import ANYONE, SIGNED_IN, Rule

OPERATORS = [Role.SCORING_LEAD, Role.PSYCHOMETRICIAN]


def table(users):
    return {
        "home": Rule(SIGNED_IN),
        "login": Rule(ANYONE),
        "logout": Rule(SIGNED_IN),
        "password": Rule(SIGNED_IN),
        "schema": Rule(ANYONE, method="OPTIONS"),
        "api_docs": Rule(ANYONE),
        "healthz": Rule(ANYONE),
        "readyz": Rule(ANYONE),
        "jobs:list": Rule(OPERATORS),
        "jobs:home_panel": Rule(OPERATORS),
        "jobs:retry": Rule(OPERATORS, (1,), "POST"),
        "metrics": Rule([Scope.JOBS]),
        "api:changes": Rule([Scope.ITEMS, Scope.DELIVERY, Scope.RESULTS]),
        "api:jobs": Rule([Scope.JOBS]),
        "admin:accounts_user_changelist": Rule([]),
        "admin:accounts_token_changelist": Rule([]),
        "admin:axes_accessattempt_changelist": Rule([]),
        "admin:axes_accessfailurelog_changelist": Rule([]),
        "admin:axes_accesslog_changelist": Rule([]),
    }
