"""A file's bytes with the name that messages call it by."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import chardet

from itembank import limits
from itembank.errors import InputError

ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp932", "cp1252"]


@dataclass(frozen=True)
class Source:
    name: str
    data: bytes = field(repr=False)

    @classmethod
    def open(cls, path: Path | str) -> Self:
        path = Path(path)
        try:
            if path.stat().st_size > limits.FILE_BYTES:
                raise InputError(f"The file is over {limits.FILE_BYTES // limits.MEGABYTE} MB.", source=path.name)
            return cls(path.name, path.read_bytes())
        except OSError as error:
            raise InputError(f"{error.strerror}.", source=str(path)) from error

    def text(self) -> str:
        found = chardet.detect(
            self.data, include_encodings=ENCODINGS, max_bytes=limits.FILE_BYTES, no_match_encoding=None
        )
        if found["encoding"] is None:
            raise InputError("This is not a text file. Save it as UTF-8.", source=self.name)
        return self.data.decode(found["encoding"], "replace").replace("\0", "")  # PostgreSQL cannot store NUL
