from django.http import HttpResponse
from django.shortcuts import render
from django.utils.safestring import mark_safe

from itembank.accounts import demo
from itembank.accounts.models import User
from itembank.accounts.roles import SignedInRequest
from itembank.web.navigation import entries_for, view_of

TOUR_STOPS = 4


def home(request: SignedInRequest) -> HttpResponse:
    drawn = (view_of(entry)(request).text.strip() for entry in entries_for(request.user, "PANELS"))
    context: dict[str, object] = {"panels": [mark_safe(html) for html in drawn if html]}
    people = User.objects.filter(token=None)
    context["alone"] = request.user.is_superuser and not people.exclude(pk=request.user.pk).exists()
    if demo.is_demo():
        context |= {"stops": entries_for(request.user, "TOUR")[:TOUR_STOPS], "usernames": demo.USERNAMES.values()}
    return render(request, "web/home.html", context)
