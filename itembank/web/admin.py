"""Bases for admin pages, which are opened by role."""

from functools import cached_property
from typing import Any, TypeVar

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import Model
from django.http import HttpRequest

from itembank.accounts.models import User
from itembank.accounts.roles import Role

M = TypeVar("M", bound=Model)

MOST_COUNTED = 100_000


class CappedPaginator(Paginator[Any]):
    """Counting ten million rows takes longer than the page is worth, and nobody pages that far."""

    @cached_property
    def count(self) -> int:
        return int(self.object_list.order_by().values("pk")[:MOST_COUNTED].count())  # type: ignore[attr-defined]


class RoleAdmin(admin.ModelAdmin[M]):
    """Open to administrators and to `roles`."""

    roles: tuple[Role, ...] = ()
    paginator = CappedPaginator
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def has_module_permission(self, request: HttpRequest) -> bool:
        return isinstance(request.user, User) and request.user.has_role(*self.roles)

    def has_view_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return self.has_module_permission(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_change_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return self.has_module_permission(request)

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return self.has_change_permission(request, obj)


class ReadOnlyAdmin(RoleAdmin[M]):
    """For records that only a service may write."""

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False
