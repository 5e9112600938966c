from typing import Any

from django.core.paginator import Page, Paginator
from django.http import HttpRequest


def paginate(request: HttpRequest, rows: Any, per_page: int = 50) -> Page[Any]:
    """Pass it to the template as `page`, and include `web/pages.html` below the list."""
    return Paginator(rows, per_page).get_page(request.GET.get("page"))
