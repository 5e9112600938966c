from itembank.accounts.models import User
from itembank.accounts.roles import Role
from itembank.accounts.scopes import Scope
from itembank.items.formats.item import PassageData
from itembank.items.models import Status
from tests.access import Rule
from tests.items.samples import make_item, picture, showing

MANAGERS = [Role.PSYCHOMETRICIAN]
WRITERS = [Role.AUTHOR, *MANAGERS]
REVIEWERS = [Role.REVIEWER, *MANAGERS]
READERS = [Role.AUTHOR, *REVIEWERS]


def table(users):
    stranger = User.objects.create_user("stranger", roles=[Role.AUTHOR])
    cases = [
        # The owner, the status, who reads the item, who edits it, and the tokens that read it.
        (users[Role.AUTHOR], Status.DRAFT, WRITERS, WRITERS, []),
        (stranger, Status.DRAFT, MANAGERS, MANAGERS, []),
        (stranger, Status.SUBMITTED, REVIEWERS, MANAGERS, [Scope.ITEMS]),
    ]
    by_item = {}
    for number, (owner, status, readers, editors, scopes) in enumerate(cases):
        file, passage = picture((number, 0, 0)), PassageData(f"P{number}", "Once upon a time")
        item = make_item(f"I{number}", author=owner, status=status, passage=passage, **showing(file))
        rules = {
            "items:detail": Rule(readers, (item.pk,)),
            "items:version": Rule(readers, (item.pk, 1)),
            "items:link": Rule(readers, (item.pk,), "POST"),
            "items:media": Rule(readers, (file.name,)),
            "items:passage": Rule(readers, (item.version.passage_id,)),
            "items:edit": Rule(editors, (item.pk,)),
            "items:preview": Rule(editors, (item.pk,), "POST"),
            "items:discard": Rule(editors, (item.pk,), "POST"),
            "items:delete": Rule(editors, (item.pk,)),
            "items:edit_passage": Rule(editors, (item.version.passage_id,)),
            "api:item": Rule(scopes, (item.code,)),
            "api:media": Rule(scopes, (file.name,)),
        }
        by_item = {name: [*by_item.get(name, []), rule] for name, rule in rules.items()}
    models = ("subject", "fielddefinition", "item", "itemversion", "parameters", "event")
    return {
        **by_item,
        **{f"items:{name}": Rule(READERS) for name in ("list", "coverage", "home_panel", "passages")},
        **{f"items:{name}": Rule(WRITERS) for name in ("new", "new_passage")},
        **{f"items:{name}": Rule(WRITERS, method="POST") for name in ("preview_new", "preview_passage", "upload")},
        "items:bulk": Rule(READERS, method="POST"),
        "items:queue": Rule(REVIEWERS),
        "api:items": [Rule([Scope.ITEMS]), Rule([Scope.ITEMS], method="POST")],
        "api:upload_media": Rule([Scope.ITEMS], method="POST"),
        **{f"admin:items_{model}_changelist": Rule(MANAGERS) for model in models},
    }
