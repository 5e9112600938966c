"""Cursor pages: `{next, results}`."""

from typing import Any

from rest_framework import pagination
from rest_framework.response import Response

PAGE_SIZE = 1000
LARGEST_PAGE = 10_000


class CursorPages(pagination.CursorPagination):
    ordering = "pk"
    page_size = PAGE_SIZE
    max_page_size = LARGEST_PAGE
    page_size_query_param = "limit"

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"next": self.get_next_link(), "results": data})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        link = {"type": "string", "format": "uri", "nullable": True}
        return {"type": "object", "required": ["next", "results"], "properties": {"next": link, "results": schema}}
