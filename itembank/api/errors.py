"""The one shape of every error."""

from collections.abc import Iterator
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404
from rest_framework import exceptions, serializers
from rest_framework.response import Response

from itembank.errors import ItembankError


class ErrorSerializer(serializers.Serializer[Any]):
    code = serializers.CharField(help_text="Such as `invalid`, `conflict`, `not_found` or `throttled`.")
    message = serializers.CharField()
    row = serializers.IntegerField(allow_null=True, help_text="The place in the batch, counted from 1.")
    field = serializers.CharField(allow_null=True)


def body(code: str, message: str, row: int | None = None, field: str | None = None) -> dict[str, Any]:
    return {"error": {"code": code, "message": message, "row": row, "field": field}}


def handle(error: Exception, context: object) -> Response | None:
    from rest_framework.views import exception_handler

    if isinstance(error, ItembankError):
        return Response(body(error.code, error.message, error.row, error.field), status=error.status)
    if isinstance(error, Http404):
        error = exceptions.NotFound(*error.args)
    elif isinstance(error, PermissionDenied):
        error = exceptions.PermissionDenied(*error.args)
    response = exception_handler(error, {})
    if response is not None and isinstance(error, exceptions.APIException):
        place, message = next(_faults(error.detail, ()))
        row = place[0] + 1 if place and isinstance(place[0], int) else None
        field = ".".join(map(str, place[1:] if row else place)) or None
        response.data = body(error.default_code, message, row, field)
    return response


def _faults(detail: object, place: tuple[int | str, ...]) -> Iterator[tuple[tuple[int | str, ...], str]]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from _faults(inner, place if name == "non_field_errors" else (*place, name))
    elif isinstance(detail, list):
        for position, inner in enumerate(detail):
            yield from _faults(inner, place if isinstance(inner, str) else (*place, position))
    else:
        yield place, str(detail)
