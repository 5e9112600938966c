"""What has been read from items, kept because folds, and a worker's next training, read the same ones again."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from cachetools import LRUCache

from calibration.virtual.items import Question

T = TypeVar("T")
Reader = Callable[[Sequence[Question], str], list[T]]

# An item has up to five readings for one method, of 30 kB in all.
_readings: LRUCache[object, Any] = LRUCache(maxsize=5 * 4096)


def remembered(reader: Reader[T], questions: Sequence[Question], source: str) -> list[T]:
    """Each item's reading, with the new ones read together. `source` is the reader's model or language."""
    by_key = {(reader, source, question.content): question for question in questions}
    known = {key: _readings[key] for key in by_key if key in _readings}
    if new := [key for key in by_key if key not in known]:
        for key, reading in zip(new, reader([by_key[key] for key in new], source), strict=True):
            known[key] = _readings[key] = reading
    return [known[reader, source, question.content] for question in questions]
