"""The menu, the home page's panels and the demo's tour.

An app offers its own in its `navigation.py`, as lists called `MENU`, `PANELS` and `TOUR`. Each user gets the entries
whose view admits their role.
"""

from functools import cache
from importlib import import_module
from typing import Any, Literal, NamedTuple

from django.apps import apps
from django.http import HttpRequest
from django.urls import resolve, reverse
from django.utils.module_loading import module_has_submodule

from itembank.accounts.models import User


class Entry(NamedTuple):
    """`position` orders it among all apps' entries. `view` is a URL name."""

    position: int
    view: str
    title: str = ""
    text: str = ""
    args: tuple[str, ...] = ()
    fragment: str = ""

    @property
    def path(self) -> str:
        return reverse(self.view, args=self.args)


@cache
def _offered(place: str) -> list[Entry]:
    offering = (app for app in apps.get_app_configs() if module_has_submodule(app.module, "navigation"))
    return sorted(entry for app in offering for entry in getattr(import_module(f"{app.name}.navigation"), place, ()))


def entries_for(user: User, place: Literal["MENU", "PANELS", "TOUR"]) -> list[Entry]:
    return [entry for entry in _offered(place) if user.has_role(*view_of(entry).roles)]


def view_of(entry: Entry) -> Any:
    return resolve(entry.path).func


def context(request: HttpRequest) -> dict[str, object]:
    def menu() -> list[tuple[str, str, bool]]:
        user = getattr(request, "user", None)
        links = {entry.title: entry.path for entry in entries_for(user, "MENU")} if isinstance(user, User) else {}
        current = max((url for url in links.values() if request.path.startswith(url)), key=len, default=None)
        return [(label, url, url == current) for label, url in links.items()]

    return {"menu": menu}
