"""A PostgreSQL server that keeps its files in the data folder and listens on a private socket only."""

import fcntl
import hashlib
import os
import shutil
import signal
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg
from psycopg.conninfo import make_conninfo

from itembank.errors import ItembankError
from itembank.local import processes
from itembank.local.binaries import as_server_account, find_binaries, server_account

NAME = "itembank"
FAST_SHUTDOWN = signal.SIGINT
SERVER_SETTINGS = {
    "listen_addresses": "",
    "shared_buffers": "256MB",
    "work_mem": "32MB",
    "max_wal_size": "4GB",
    "random_page_cost": "1.1",
    "jit": "off",
}


@dataclass(frozen=True)
class Cluster:
    data: Path

    @property
    def folder(self) -> Path:
        return self.data / "postgresql"

    @property
    def log(self) -> Path:
        return self.data / "postgresql.log"

    @property
    def socket_folder(self) -> Path:
        # A socket's path holds 107 bytes, which the data folder's may not leave room for.
        return Path("/tmp") / f"itembank-{hashlib.sha256(bytes(self.data)).hexdigest()[:16]}"

    @property
    def django_settings(self) -> dict[str, Any]:
        place = {"HOST": str(self.socket_folder), "PORT": 5432}
        return {"ENGINE": "django.db.backends.postgresql", "NAME": NAME, "USER": NAME, **place}

    @property
    def _conninfo(self) -> str:
        return make_conninfo(host=str(self.socket_folder), port=5432, user=NAME, dbname="postgres")

    def binaries(self) -> Path:
        version = self.folder / "PG_VERSION"
        return find_binaries(int(version.read_text()) if version.exists() else None)

    def ping(self) -> psycopg.pq.Ping:
        return psycopg.pq.Ping(psycopg.pq.PGconn.ping(self._conninfo.encode()))

    def start(self) -> processes.Process | None:
        """Return once the server answers: its process, or None if another program had started it."""
        self.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.data / "start.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self._make_private(self.socket_folder)
            process = None
            while (ping := self.ping()) != psycopg.pq.Ping.OK:
                if process is None and ping == psycopg.pq.Ping.NO_RESPONSE:
                    process = self._launch()
                elif process and process.poll() is not None:
                    raise self._failure()
                time.sleep(0.03)
            with psycopg.connect(self._conninfo, autocommit=True) as connection:
                if not connection.execute("SELECT 1 FROM pg_database WHERE datname = %s", [NAME]).fetchone():
                    connection.execute(f"CREATE DATABASE {NAME}")
            return process

    def stop(self, started: list[processes.Process]) -> None:
        processes.stop(started, stop_signal=FAST_SHUTDOWN, patience=60)
        with suppress(OSError):
            self.socket_folder.rmdir()

    @contextmanager
    def running(self) -> Iterator[None]:
        """Borrow the server, or start it and stop it again once all who borrowed it are done."""
        self.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.data / "users.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)
            process = self.start()
            try:
                yield
            finally:
                if process:
                    fcntl.flock(lock, fcntl.LOCK_EX)
                    self.stop([process])

    def _launch(self) -> processes.Process:
        binaries = self.binaries()
        if not self.folder.exists():
            self._initialise(binaries)
        values = {**SERVER_SETTINGS, "unix_socket_directories": self.socket_folder, "port": 5432}
        options = [f"--{name}={value}" for name, value in values.items()]
        return self._run(binaries / "postgres", self.folder, options)

    def _initialise(self, binaries: Path) -> None:
        draft = self.folder.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        self._make_private(draft)
        options = [f"--username={NAME}", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--data-checksums"]
        if self._run(binaries / "initdb", draft, options).wait():
            raise self._failure()
        draft.rename(self.folder)

    def _run(self, program: Path, folder: Path, options: list[str]) -> processes.Process:
        # The server account may not walk root's folders, but can use one that is handed to it open.
        handle = os.open(folder, os.O_RDONLY)
        path = f"/proc/self/fd/{handle}" if server_account() else str(folder)
        try:
            with open(self.log, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as log:
                return processes.spawn(
                    [str(program), "-D", path, *options],
                    stop_signal=FAST_SHUTDOWN,
                    stdout=log,
                    stderr=log,
                    pass_fds=[handle],
                    env={"LC_ALL": "C.UTF-8"},
                    **as_server_account(),
                )
        finally:
            os.close(handle)

    @staticmethod
    def _make_private(folder: Path) -> None:
        account = server_account()
        with suppress(FileExistsError):
            folder.mkdir(mode=0o700)
            if account:
                os.chown(folder, account.pw_uid, account.pw_gid)
        found = folder.lstat()
        if found.st_mode & 0o170077 != stat.S_IFDIR or found.st_uid != (account.pw_uid if account else os.geteuid()):
            raise ItembankError(f"{folder} is someone else's, or open to others. Remove it and start again.")

    def _failure(self) -> ItembankError:
        last_lines = "\n".join(self.log.read_text(errors="replace").splitlines()[-5:])
        return ItembankError(f"PostgreSQL did not start. {self.log} ends:\n{last_lines}")
