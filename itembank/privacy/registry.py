"""An app that stores anything about examinees declares an `Eraser` in its `erasers.py`."""

from collections.abc import Callable
from dataclasses import dataclass

from itembank.delivery.models import Examinee

ERASED = "Erased"  # stands in for a remark that might name the examinee


@dataclass(frozen=True, kw_only=True)
class Eraser:
    """Each function is given the examinee as they stood before the erasure."""

    place: str  # what this app holds examinees in, such as “Assessment”
    describe: Callable[[Examinee], list[str]]  # a line for each such place, for the confirmation
    erase: Callable[[Examinee, str], None]  # is also given the alias
    lock: Callable[[Examinee], None] = lambda examinee: None  # keeps writers out, before anything is read or changed
    count_scripts: Callable[[Examinee], int] = lambda examinee: 0

    def __post_init__(self) -> None:
        ERASERS[self.place] = self


ERASERS: dict[str, Eraser] = {}
