"""The kinds of background work. An app declares its own in its `jobs.py`."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum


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
    """What a handler is given. All writes stamped up to `counter` are committed."""

    key: str
    counter: int
    progress: Callable[[str], None] = lambda text: None


@dataclass(frozen=True)
class JobKind:
    """`handler` is the dotted path of a function of a `Run`, so that a web process never imports it.

    A handler may be killed or run twice: it publishes in one transaction, and only if nothing newer is there.
    An `ItembankError` from it waits for a new request; any other failure is tried again.
    Where a job's key is a record's primary key, `subject` is that model's label, so that pages can name the record.
    """

    name: str
    label: str
    queue: Queue
    handler: str
    timeout: timedelta
    subject: str = ""

    def __post_init__(self) -> None:
        KINDS[self.name] = self


KINDS: dict[str, JobKind] = {}
