"""Load each app's demo data, once, and only into an empty installation."""

from importlib import import_module

from django.apps import apps
from django.db import transaction
from django.utils.module_loading import module_has_submodule

from itembank.accounts.demo import demo_user, demo_usernames
from itembank.accounts.roles import Role
from itembank.errors import ItembankError


@transaction.atomic
def load_demo() -> list[str]:
    """The names of the demo's users."""
    if not demo_usernames():
        demos = [app for app in apps.get_app_configs() if module_has_submodule(app.module, "demo")]
        demos.remove(apps.get_app_config("accounts"))
        if any(model._default_manager.exists() for app in demos for model in app.get_models()):
            raise ItembankError("Simulated data would mix with yours. Set ITEMBANK_DATA to a new folder for the demo.")
        for role in set(Role) - {Role.ADMINISTRATOR}:
            demo_user(role)
        for app in demos:
            import_module(f"{app.name}.demo").load()
    return demo_usernames()
