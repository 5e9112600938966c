"""Images and sounds, stored under their content's hash."""

import io
from collections.abc import Iterable

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from PIL import Image

from itembank.accounts.models import User
from itembank.errors import InputError
from itembank.items.formats.item import MediaFile, media_type
from itembank.items.formats.limits import MAX_MEDIA_BYTES
from itembank.items.models import Media
from itembank.items.selectors.access import WRITERS, require


def upload_media(*, file: "UploadedFile[bytes]", user: User | None) -> MediaFile:
    require(user, WRITERS, "upload images or sounds")
    filename, data = file.name or "", file.read(MAX_MEDIA_BYTES + 1)
    media = MediaFile.from_file(filename, data)
    if not data:
        raise InputError(f"{filename} is empty.")
    if media_type(media.name).startswith("image/") and not media.name.endswith(".svg"):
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
