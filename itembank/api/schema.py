"""What the OpenAPI schema says of every call: its scopes and its errors."""

from typing import Any

from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiResponse
from rest_framework import serializers

from itembank.api.errors import ErrorSerializer


class RefusalSerializer(serializers.Serializer[Any]):
    error = ErrorSerializer()


class Schema(AutoSchema):
    def get_description(self) -> str:  # type: ignore[override]
        scopes = " or ".join(f"`{scope}`" for scope in self.view.scopes[self.method])  # type: ignore[attr-defined]
        return f"{super().get_description()}\n\nScope: {scopes}."

    def _get_response_bodies(self, direction: Any = "response") -> Any:
        refusal = OpenApiResponse(RefusalSerializer, "Refused. Nothing was stored.")
        return {
            **super()._get_response_bodies(direction),
            "414": {
                "description": "The web server refuses an address of over 4,000 characters.",
                "content": {"text/html": {}},
            },
            "4XX": self._get_response_for_code(refusal, "4XX", ["application/json"], direction),  # type: ignore[no-untyped-call]
        }
