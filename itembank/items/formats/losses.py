"""What an item loses in a format that cannot hold all of it."""

from collections.abc import Callable, Iterable, Iterator

from itembank.items.formats.html.markup import as_typed
from itembank.items.formats.item import ItemData
from itembank.items.formats.problems import Problem, Severity

_PARTS: dict[str, tuple[str, Callable[[ItemData], object]]] = {
    "id": ("The id is not carried over.", lambda item: item.id),
    "title": ("The title is not carried over.", lambda item: item.title),
    "markup": (
        "Formatting and line breaks become plain text.",
        lambda item: any(as_typed(text) is None or "<br>" in text for text in (item.stem, *item.options)),
    ),
    "ruby": (
        "Other programs will show ruby beside its text, not above it.",
        lambda item: any("<ruby>" in text for text in item.texts),
    ),
    "media": ("Images and sounds are not carried over: use a QTI package or Moodle XML.", lambda item: item.media),
    "passage": ("The passage is not carried over.", lambda item: item.passage),
    "rubric": ("The rubric is not carried over.", lambda item: item.rubric),
    "unrated rubric": ("The rubric is not carried over.", lambda item: item.rubric and not item.type.is_rated),
    "subject": ("The subject is not carried over.", lambda item: item.subject),
    "tags": ("Tags are not carried over.", lambda item: item.tags),
    "fields": ("Further fields are not carried over.", lambda item: item.fields),
}


def losses(item: ItemData, lacks: Iterable[str]) -> Iterator[Problem]:
    for part in lacks:
        message, has_part = _PARTS[part]
        if has_part(item):
            yield Problem(Severity.NOTE, item.id, message)
