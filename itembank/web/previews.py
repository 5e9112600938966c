"""Showing what an upload would do before it does it."""

import base64
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from django import forms
from django.core import signing
from django.db import transaction
from django.http import HttpRequest

from itembank import limits
from itembank.errors import InputError
from itembank.tables import Source

LONGEST_PACKED = limits.REQUEST_BYTES // 2


def sign_changes(name: str, changes: Sequence[tuple[Any, ...]], *, salt: str) -> str:
    """For a preview's `changes` field. The page carries them, so that nothing is stored before they are confirmed."""
    return signing.dumps([name, changes], salt=salt, compress=True)


def confirmed_changes(request: HttpRequest, *, salt: str) -> tuple[str, list[list[Any]]]:
    try:
        name, changes = signing.loads(request.POST.get("changes", ""), salt=salt)
    except signing.BadSignature as error:
        raise InputError("The preview is damaged. Upload the file again.") from error
    return name, changes


class CarriedFileForm(forms.Form):
    """For a form with a `file` that is sent again to confirm. The page carries the file, so that no copy is kept."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["file"].required = "packed" not in self.data

    @property
    def wants_preview(self) -> bool:
        return "preview" in self.data

    @contextmanager
    def rolled_back_if_preview(self) -> Iterator[None]:
        """The real import is its own preview, so the two cannot disagree."""
        with transaction.atomic() if self.wants_preview else nullcontext():
            yield
            if self.wants_preview:
                transaction.set_rollback(True)

    def packed(self) -> str:
        """Blank if the file is too large to go in a field."""
        packed = base64.urlsafe_b64encode(zlib.compress(self.cleaned_data["file"].data, 1))
        return packed.decode() if len(packed) <= LONGEST_PACKED else ""

    def clean(self) -> None:
        if "packed" in self.data and not self.cleaned_data.get("file"):
            unpacker, data = zlib.decompressobj(), b""
            with suppress(ValueError, zlib.error):
                data = unpacker.decompress(base64.urlsafe_b64decode(self.data["packed"]), limits.UPLOAD_BYTES)
            if not unpacker.eof:
                raise forms.ValidationError("The file did not come through. Upload it again.")
            self.cleaned_data["file"] = Source(self.data.get("name", "").replace("\0", "")[:255], data)
