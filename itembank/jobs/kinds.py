"""The kinds of background work. An app declares its own in its `jobs.py`."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum

BANK = "bank"  # the key of a job that is about the whole bank


class Queue(StrEnum):
    """Each has its own worker, so that long work never delays an alert or an author."""

    QUICK = "quick"
    FULL = "full"
    TRAIN = "train"
    PREDICT = "predict"


class Crash(Exception):
    """A failure that another attempt may not meet."""


@dataclass(frozen=True)
class Run:
    """What a handler is given. All rows with a counter up to `counter` are committed."""

    key: str
    counter: int
    progress: Callable[[str], None] = lambda text: None


@dataclass(frozen=True)
class JobKind:
    """Declared by the lowest app that asks for it, which may leave the handler to an app above.

    Where a job's key is a record's primary key, `subject` is that model's label, so that pages can name the record.
    """

    name: str
    label: str
    queue: Queue
    timeout: timedelta
    subject: str = ""

    def __post_init__(self) -> None:
        KINDS[self.name] = self

    def handled_by(self, handler: str) -> None:
        """`handler` is the dotted path of a function of a `Run`, so that a web process never imports it.

        It may be killed or run twice: it publishes in one transaction, and only if nothing newer is there.
        An `ItembankError` from it waits for a new request; any other failure is tried again.
        """
        _HANDLERS[self.name] = handler

    @property
    def handler(self) -> str:
        return _HANDLERS[self.name]


KINDS: dict[str, JobKind] = {}
_HANDLERS: dict[str, str] = {}
