"""Files that an item refers to, in a zip package or a folder. Nothing is ever unpacked to disk."""

import io
import posixpath
import unicodedata
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from itembank.errors import InputError
from itembank.items.formats.limits import MAX_EXPANSION, MAX_FILE_BYTES, MAX_MEDIA_BYTES, MAX_PACKAGE_FILES
from itembank.items.formats.reading import FindFile
from itembank.limits import MEGABYTE

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OverflowError)


class Package:
    def __init__(self, data: bytes, name: str) -> None:
        self.name = name
        # Counted before the directory is read, which takes memory for each entry.
        if data.count(b"PK\x01\x02") > MAX_PACKAGE_FILES:
            raise InputError(f"The package has more than {MAX_PACKAGE_FILES:,} files.", source=name)
        try:
            self._archive = zipfile.ZipFile(io.BytesIO(data))
        except _DAMAGE as error:
            raise InputError(f"The zip file is damaged: {error}.", source=name) from error
        members = [each for each in self._archive.infolist() if not each.filename.endswith("/")]
        expanded = sum(member.file_size for member in members)
        if expanded > min(MAX_FILE_BYTES, max(MAX_EXPANSION * len(data), 10 * MEGABYTE)):
            raise InputError(
                f"The package would expand to {expanded // MEGABYTE:,} MB. The limit is "
                f"{MAX_FILE_BYTES // MEGABYTE} MB, or {MAX_EXPANSION} times its packed size.",
                source=name,
            )
        self._members = {_normal(_member_name(member)): member for member in members}
        self._shared: dict[str, bytes] = {}  # many items may show one file
        self._by_filename = defaultdict(list)
        for path in self._members:
            self._by_filename[posixpath.basename(path).casefold()].append(path)

    @property
    def paths(self) -> list[str]:
        return [path for path in self._members if not path.startswith("__MACOSX/")]

    def locate(self, address: str, *, beside: str) -> str | None:
        """The path of the file that the file `beside` calls `address`."""
        path = _normal(posixpath.join(posixpath.dirname(beside), address))
        if path in self._members:
            return path
        # Canvas and Respondus give the end of the path only, after a $PLACEHOLDER$.
        ending = "/" + _normal(address.rpartition("$")[2].lstrip("/")).casefold()
        namesakes = self._by_filename.get(posixpath.basename(ending), [])
        found = [each for each in namesakes if f"/{each}".casefold().endswith(ending)]
        is_rooted = "$" in address or "/" in address
        return found[0] if len(found) == 1 and (is_rooted or found[0].casefold() == path.casefold()) else None

    def read(self, path: str) -> bytes:
        member = self._members[path]
        if member.flag_bits & 1:
            raise InputError(f"{path} is protected by a password.", source=self.name)
        # Other methods decompress without regard to the size that the directory declares.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"{path} is not packed by zip's usual method.", source=self.name)
        try:
            with self._archive.open(member) as file:
                return file.read(member.file_size + 1)
        except _DAMAGE as error:
            raise InputError(f"{path} is damaged: {error}.", source=self.name) from error

    def files_beside(self, path: str) -> FindFile:
        def find(address: str) -> bytes | None:
            found = self.locate(address, beside=path)
            if found and found not in self._shared:
                self._shared[found] = self.read(found)
            return self._shared[found] if found else None

        return find


def files_in(folder: Path) -> FindFile:
    """Find files in `folder` or below it, and never outside."""
    root = folder.resolve()

    def find(address: str) -> bytes | None:
        try:
            path = (root / address).resolve()
            if not path.is_relative_to(root) or not path.is_file():
                return None
            with path.open("rb") as file:
                return file.read(MAX_MEDIA_BYTES + 1)
        except (OSError, ValueError):
            return None

    return find


def pack(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, data in files.items():
            member = zipfile.ZipInfo(path)  # undated, so that equal items give equal bytes
            member.external_attr = 0o644 << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _member_name(member: zipfile.ZipInfo) -> str:
    if member.flag_bits & 0x800:
        return member.filename
    # macOS and Japanese Windows write names in their own encoding and do not say so.
    raw = member.orig_filename.encode("cp437")
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("cp932", "replace")


def _normal(path: str) -> str:
    return posixpath.normpath(unicodedata.normalize("NFC", path).replace("\\", "/"))
