from itembank.accounts.scopes import Scope
from tests.access import Rule
from tests.access.items import MANAGERS
from tests.assembly.samples import PICTURE, RUBRIC_PICTURE, make_bank, make_form


def table(users):
    make_bank()
    draft, published = make_form(), make_form(published=True)
    delivery = [Scope.DELIVERY]
    return {
        **{f"assembly:{name}": Rule(MANAGERS) for name in ("blueprints", "new_blueprint")},
        **{f"assembly:{name}": Rule(MANAGERS, (draft.blueprint_id,)) for name in ("blueprint", "edit_blueprint")},
        **{f"assembly:{name}": Rule(MANAGERS, (draft.pk,), "POST") for name in ("publish", "delete")},
        **{f"assembly:{name}": Rule(MANAGERS, (published.pk,), "POST") for name in ("withdraw", "package")},
        "assembly:delete_blueprint": Rule(MANAGERS, (draft.blueprint_id,), "POST"),
        "assembly:form": Rule(MANAGERS, (published.pk,)),
        "api:forms": Rule(delivery),
        "api:form": [Rule(delivery, (published.code,)), Rule([], (draft.code,))],
        "api:form_media": [
            Rule(delivery, (published.code, PICTURE.name)),
            Rule([], (published.code, RUBRIC_PICTURE.name)),
            Rule([], (draft.code, PICTURE.name)),
        ],
        "api:form_package": Rule([], (published.code,), "POST"),  # it takes two scopes
        "admin:assembly_blueprint_changelist": Rule(MANAGERS),
        "admin:assembly_examform_changelist": Rule(MANAGERS),
    }
