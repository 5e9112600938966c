"""Self-contained HTML reports, from the templates that the pages use, with no database."""

from collections.abc import Mapping
from pathlib import Path

from django.conf import settings
from django.template import Context, Engine

from itembank.paths import PACKAGE, TEMPLATES


def write_report(path: Path, template: str, context: Mapping[str, object]) -> None:
    """`template` extends `report.html`."""
    path.write_text(render_report(template, context), encoding="utf-8")


def render_report(template: str, context: Mapping[str, object]) -> str:
    if not settings.configured:
        settings.configure(USE_I18N=False, TIME_ZONE="UTC")
    engine = Engine(dirs=[str(TEMPLATES), str(PACKAGE / "web" / "static")], builtins=["itembank.web.filters"])
    return engine.get_template(template).render(Context(dict(context)))
