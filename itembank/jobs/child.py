"""The long-lived process that runs handlers. It keeps compiled models, and can be killed where a thread cannot."""

import logging
import multiprocessing
import os
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pkgutil import resolve_name

from django.db import close_old_connections

from itembank.errors import ItembankError
from itembank.jobs.kinds import Crash, JobKind, Run
from itembank.local.database import set_up_django
from itembank.local.processes import die_with_parent

logger = logging.getLogger(__name__)


class Stopping(Exception):
    """The worker is being stopped, which is no failure of its job."""


class Child:
    def __init__(self, niceness: int = 0) -> None:
        self.niceness = niceness
        self.process: BaseProcess | None = None
        self.closed = False

    def execute(self, kind: JobKind, run: Run) -> None:
        if self.closed:
            raise Stopping
        if self.process is None or not self.process.is_alive():
            self._start()
        deadline = time.monotonic() + kind.timeout.total_seconds()
        try:
            self.pipe.send((kind.handler, run.key, run.counter))
            while (left := deadline - time.monotonic()) > 0 and self.pipe.poll(left):
                if not isinstance(answer := self.pipe.recv(), str):
                    break
                run.progress(answer)
            else:
                raise Crash(f"It was stopped at its time limit of {kind.timeout}.")
        except (EOFError, ConnectionError):
            self.kill()
            if self.closed:
                raise Stopping from None
            raise Crash("Its process was killed, which most often means that memory ran out.") from None
        except BaseException:  # Left running, it would answer the next job with this one's result.
            self.kill()
            raise
        if answer is not None:
            raise answer

    def close(self) -> None:
        self.closed = True
        self.kill()

    def kill(self) -> None:
        if process := self.process:
            process.kill()
            process.join()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        process = context.Process(target=_serve, args=(far_end, self.niceness))
        process.start()
        far_end.close()
        self.process = process


def _serve(pipe: Connection, niceness: int) -> None:
    die_with_parent()
    os.nice(niceness)
    set_up_django()
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        while True:
            handler, key, counter = pipe.recv()
            pipe.send(_attempt(handler, Run(key, counter, _Progress(pipe))))


def _attempt(handler: str, run: Run) -> Exception | None:
    try:
        close_old_connections()
        resolve_name(handler)(run)
    except ItembankError as error:
        return ItembankError(str(error))
    except MemoryError:
        return Crash("Memory ran out.")
    except Exception as error:
        logger.exception("%s failed for “%s”", handler, run.key)
        return Crash(f"{type(error).__name__}: {error}")
    return None


class _Progress:
    """Passes on one report a second, from whichever thread a sampler calls."""

    def __init__(self, pipe: Connection) -> None:
        self.pipe = pipe
        self.last = 0.0
        self.lock = threading.Lock()

    def __call__(self, text: str) -> None:
        with self.lock:
            if time.monotonic() - self.last > 1:
                self.last = time.monotonic()
                self.pipe.send(str(text))
