from django.http import HttpResponse
from django.shortcuts import render
from django.utils.safestring import mark_safe

from itembank.accounts.roles import SignedInRequest
from itembank.web.navigation import HOME_PANELS, view_for


def home(request: SignedInRequest) -> HttpResponse:
    views = filter(None, (view_for(request.user, name) for name in HOME_PANELS))
    panels = [mark_safe(html) for view in views if (html := view(request).text.strip())]
    return render(request, "web/home.html", {"panels": panels})
