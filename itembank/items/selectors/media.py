"""Stored images and sounds, and the names by which texts refer to them."""

import re
from collections.abc import Collection

from itembank.accounts.models import User
from itembank.errors import InputError
from itembank.items.formats.item import MediaFile
from itembank.items.models import Media
from itembank.items.selectors.access import visible_media

MOST_IN_A_TEXT = 100
_NAME = re.compile(r"(media/[0-9a-f]{12})([0-9a-f]{52})?(\.\w{3,4})\b")


def require_media(names: Collection[str], user: User | None) -> None:
    """Naming a file in one's own item must not open another author's picture."""
    if missing := set(names) - set(visible_media(user).filter(name__in=names).values_list("name", flat=True)):
        raise InputError(f"media/{min(missing)} is not among your images and sounds. Upload it first.")


def shorten_names(typed: str) -> str:
    """The editor shows only the start of each name, which would otherwise fill a line."""
    return _NAME.sub(r"\1\3", typed)


def complete_names(typed: str, user: User) -> str:
    found = {match[0]: match for match in _NAME.finditer(typed) if not match[2]}
    if len(found) > MOST_IN_A_TEXT:
        raise InputError(f"A text can show at most {MOST_IN_A_TEXT} images and sounds.")
    for short, match in found.items():
        start, end = match[1].removeprefix("media/"), match[3]
        if (media := visible_media(user).filter(name__startswith=start, name__endswith=end).first()) is None:
            raise InputError(f"{short} is not among your images and sounds. Upload it first.")
        typed = typed.replace(short, f"media/{media.name}")
    return typed


def read_media(media: Media) -> MediaFile:
    with media.file.open("rb") as file:
        return MediaFile(media.name, file.read())
