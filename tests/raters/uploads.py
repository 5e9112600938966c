"""Uploading small ratings files, and reading back the marks that count."""

import copy
import inspect

from click.testing import CliRunner

from raters.files import ReadingOptions
from raters.models import Rating
from raters.services.imports.files import Approval, import_ratings
from tests.raters.samples import source_of

LAYOUTS = ["", "id", "time", "id time"]


def sheet(*scores, layout=""):
    """Ann's marks for e1, e2 and so on, with or without the columns `id` and `time`."""
    extra = layout.split()
    lines = [["examinee", "rater", "score", *extra]]
    for number, score in enumerate(scores, 1):
        cells = {"id": f"n{number}", "time": f"2026-03-02 09:0{number}"}
        lines.append([f"e{number}", "Ann", str(score), *(cells[name] for name in extra)])
    return "\n".join(map(",".join, lines))


def load(text, reason=None, *, slug="essay", **approval):
    approval = None if reason is None else Approval(reason, **approval)
    return import_ratings(source=source_of(text), slug=slug, options=ReadingOptions(), user=None, approval=approval)


def marks():
    return list(Rating.objects.current().exclude(score=None).order_by("examinee__code").values_list("score", flat=True))


def run(command, *arguments, typed=None):
    """A command's output and refusal, on the test's own database connection."""
    bare = copy.copy(command)
    bare.callback = inspect.unwrap(command.callback)
    result = CliRunner().invoke(bare, list(map(str, arguments)), input=typed)
    return result.output + str(result.exception or "")
