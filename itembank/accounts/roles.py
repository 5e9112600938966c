"""The six roles, and the guard that pages wear."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Concatenate, ParamSpec

from django.core.exceptions import PermissionDenied
from django.db import models
from django.http import HttpRequest, HttpResponseBase
from django_htmx.middleware import HtmxDetails

if TYPE_CHECKING:
    from itembank.accounts.models import User

P = ParamSpec("P")


class Role(models.TextChoices):
    AUTHOR = "author"
    REVIEWER = "reviewer"
    RATER = "rater"
    SCORING_LEAD = "scoring_lead", "Scoring lead"
    PSYCHOMETRICIAN = "psychometrician"
    ADMINISTRATOR = "administrator"


class SignedInRequest(HttpRequest):
    """For annotating views, which the middleware lets only signed-in users reach."""

    user: "User"
    htmx: HtmxDetails


View = Callable[Concatenate[SignedInRequest, P], HttpResponseBase]


def require_role(*roles: Role) -> Callable[[View[P]], View[P]]:
    """Let in users with any of these roles. An administrator has them all."""

    def guard(view: View[P]) -> View[P]:
        @functools.wraps(view)
        def guarded(request: SignedInRequest, /, *args: P.args, **kwargs: P.kwargs) -> HttpResponseBase:
            if not request.user.has_role(*roles):
                raise PermissionDenied("Your role does not include this page.")
            return view(request, *args, **kwargs)

        guarded.roles = roles  # type: ignore[attr-defined]
        return guarded

    return guard
