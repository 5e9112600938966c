"""Request bodies and their fields."""

from datetime import UTC, datetime
from typing import IO, Any

import orjson
from django.utils.dateparse import parse_datetime
from rest_framework import exceptions, parsers, serializers
from rest_framework.fields import empty

from itembank import limits
from itembank.errors import TooLarge

NO_ZONE = "This time has no zone, so it could be any of 24 hours. End it with Z or an offset such as +09:00."


class JSONParser(parsers.BaseParser):
    media_type = "application/json"

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        data = stream.read(limits.REQUEST_BYTES + 1)
        if len(data) > limits.REQUEST_BYTES:
            raise TooLarge(limits.REQUEST_BYTES)
        try:
            return orjson.loads(data)
        except orjson.JSONDecodeError as error:
            raise exceptions.ParseError(f"The body is not JSON: {error}") from error


class ZonedDateTimeField(serializers.DateTimeField):
    def run_validation(self, data: Any = empty) -> Any:
        try:  # the usual case, at a tenth of the cost of moving it to the site's zone
            if (moment := datetime.fromisoformat(data)).tzinfo:
                return moment.astimezone(UTC)
        except (TypeError, ValueError, OverflowError):
            pass
        return super().run_validation(data)

    def to_internal_value(self, value: Any) -> datetime:
        moment = super().to_internal_value(value)
        typed = value if isinstance(value, datetime) else parse_datetime(value)
        if typed is None or typed.tzinfo is None:
            raise serializers.ValidationError(NO_ZONE)
        return moment
