"""The OpenAPI schema and the page that shows it, both open and served from this host."""

from pathlib import Path

from csp.constants import SELF, UNSAFE_INLINE
from csp.decorators import csp_update
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.settings import APISettings

from itembank import limits

OVERVIEW = (
    Path(__file__)
    .with_name("overview.md")
    .read_text(encoding="utf-8")
    .format(
        limits=limits,
        request_megabytes=limits.REQUEST_BYTES // limits.MEGABYTE,
        upload_megabytes=limits.UPLOAD_BYTES // limits.MEGABYTE,
    )
)


class ByFormat(DefaultContentNegotiation):
    """Honours `?format=json`, which elsewhere in the API names the format of a file."""

    settings = APISettings({"URL_FORMAT_OVERRIDE": "format"})  # type: ignore[assignment]


schema = SpectacularAPIView.as_view(
    authentication_classes=[], content_negotiation_class=ByFormat, custom_settings={"DESCRIPTION": OVERVIEW}
)
page = csp_update({"style-src": [SELF, UNSAFE_INLINE]})(
    SpectacularSwaggerSplitView.as_view(url_name="schema", template_name="api/docs.html", authentication_classes=[])
)
