"""The menu and the home page's panels, by URL name. Each user gets those whose view admits their role."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest
from django.urls import resolve, reverse

from itembank.accounts.models import User

MENU = {
    "Items": "items:list",
    "Review": "items:queue",
    "Raters": "raters:list",
    "Score": "scoring:desk",
    "Forms": "assembly:blueprints",
    "Calibration": "calibration:newest",
    "Responses": "delivery:upload",
    "Predictions": "predictions:accuracy",
    "Jobs": "jobs:list",
}
HOME_PANELS = [
    "raters:home_panel",
    "scoring:desk_panel",
    "scoring:lead_panel",
    "items:home_panel",
    "calibration:home_panel",
    "jobs:home_panel",
]


def view_for(user: User, path: str) -> Callable[..., Any] | None:
    view = resolve(path).func
    return view if user.has_role(*view.roles) else None  # type: ignore[attr-defined]


def context(request: HttpRequest) -> dict[str, object]:
    def menu() -> list[tuple[str, str, bool]]:
        user = getattr(request, "user", None)
        every = {label: reverse(name) for label, name in MENU.items()}
        links = {label: url for label, url in every.items() if isinstance(user, User) and view_for(user, url)}
        current = max((url for url in links.values() if request.path.startswith(url)), key=len, default=None)
        return [(label, url, url == current) for label, url in links.items()]

    return {"menu": menu}
