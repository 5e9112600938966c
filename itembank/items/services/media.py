"""Images and sounds, stored under their content's hash."""

import io
import re
from collections.abc import Collection, Iterable

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from PIL import Image

from itembank.accounts.models import User
from itembank.errors import InputError
from itembank.items.access import WRITERS, require, visible_media
from itembank.items.formats.item import MediaFile
from itembank.items.formats.limits import MAX_MEDIA_BYTES
from itembank.items.models import Media

MOST_IN_A_TEXT = 100
_NAME = re.compile(r"(media/[0-9a-f]{12})([0-9a-f]{52})?(\.\w{3,4})\b")


def upload_media(*, file: "UploadedFile[bytes]", user: User | None) -> MediaFile:
    require(user, WRITERS, "upload images or sounds")
    filename, data = file.name or "", file.read(MAX_MEDIA_BYTES + 1)
    media = MediaFile.from_file(filename, data)
    if not data:
        raise InputError(f"{filename} is empty.")
    if media.content_type.startswith("image/") and not media.name.endswith(".svg"):
        try:
            Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "GIF", "WEBP"]).verify()
        except (OSError, SyntaxError, Image.DecompressionBombError) as error:
            raise InputError(f"{filename} is not a picture that a browser can show.") from error
    store_media(files=[media], user=user)
    return media


@transaction.atomic
def store_media(*, files: Iterable[MediaFile], user: User | None) -> None:
    by_name = {file.name: file for file in files}
    known = set(Media.objects.filter(name__in=by_name).values_list("name", flat=True))
    Media.objects.bulk_create(
        [
            Media(name=name, size=len(file.data), file=default_storage.save(f"items/{name}", ContentFile(file.data)))
            for name, file in by_name.items()
            if name not in known
        ],
        ignore_conflicts=True,
    )
    if user:
        link = Media.uploaders.through
        link.objects.bulk_create([link(media_id=name, user_id=user.pk) for name in by_name], ignore_conflicts=True)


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
