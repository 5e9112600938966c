"""Find PostgreSQL's programs, or install conda-forge's."""

import asyncio
import os
import pwd
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import site_cache_path, user_cache_path

from itembank.errors import ItembankError

OLDEST_MAJOR = 15
PINNED_MAJOR = 17
USUAL_FOLDERS = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "opt/homebrew/opt/postgresql*/bin")


def server_account() -> pwd.struct_passwd | None:
    """Who runs the server in root's stead, since PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return None
    with suppress(KeyError):
        return pwd.getpwnam("postgres")
    return pwd.getpwnam("nobody")


def as_server_account() -> dict[str, Any]:
    """Options for `subprocess`."""
    account = server_account()
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": [], "cwd": "/"} if account else {}


def find_binaries(major: int | None = None) -> Path:
    """The folder of programs of the given major version, or of the newest one at hand."""
    found = {version: folder for folder in _installed() if (version := _major_version(folder)) >= OLDEST_MAJOR}
    if major in found or (found and major is None):
        return found[major or max(found)]
    return install(major or PINNED_MAJOR)


def _installed() -> Iterator[Path]:
    for pattern in USUAL_FOLDERS:
        yield from Path("/").glob(pattern)
    if initdb := shutil.which("initdb"):
        yield Path(initdb).resolve().parent


def _major_version(folder: Path) -> int:
    try:
        said = subprocess.check_output([folder / "postgres", "--version"], text=True, **as_server_account())
    except (OSError, subprocess.CalledProcessError):  # Client programs only, or out of the server account's reach.
        return 0
    return int(re.findall(r"\d+", said)[0])


def install(major: int) -> Path:
    # Root's own cache lies where the server account cannot read it.
    cache = site_cache_path("itembank") if server_account() else user_cache_path("itembank")
    prefix = cache / f"postgresql-{major}"
    umask = os.umask(0o022)
    try:
        with FileLock(cache / "install.lock"):
            if not (prefix / "complete").exists():
                print(f"Installing PostgreSQL {major} from conda-forge into {prefix}", file=sys.stderr)
                asyncio.run(_download(major, prefix))
                (prefix / "complete").touch()
    finally:
        os.umask(umask)
    return prefix / "bin"


async def _download(major: int, prefix: Path) -> None:
    import rattler

    try:
        records = await rattler.solve(
            ["conda-forge"], [f"postgresql={major}"], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, cache_dir=prefix.parent / "packages", show_progress=False)
    except Exception as error:  # rattler's errors share no base class
        raise ItembankError(
            f"PostgreSQL {major} could not be downloaded ({error}). Install it, or set DATABASE_URL."
        ) from error
