from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.safestring import mark_safe

from itembank.accounts import demo
from itembank.accounts.roles import SignedInRequest
from itembank.web.navigation import HOME_PANELS, view_for
from itembank.web.tour import stops_for


def home(request: SignedInRequest) -> HttpResponse:
    views = filter(None, (view_for(request.user, reverse(name)) for name in HOME_PANELS))
    panels = [mark_safe(html) for view in views if (html := view(request).text.strip())]
    tour = {"stops": stops_for(request.user), "usernames": demo.USERNAMES.values()} if demo.is_demo() else {}
    return render(request, "web/home.html", {"panels": panels, **tour})
