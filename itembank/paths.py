"""Where the package's own files and the installation's data lie."""

import contextlib
import os
import secrets
import tempfile
from pathlib import Path

from platformdirs import user_data_path

PACKAGE = Path(__file__).parent
# A wheel carries the templates inside the package; a checkout keeps them beside it.
TEMPLATES = PACKAGE / "templates" if (PACKAGE / "templates").is_dir() else PACKAGE.parent / "templates"


def data_folder() -> Path:
    return Path(os.environ.get("ITEMBANK_DATA") or user_data_path("itembank")).expanduser().resolve()


def stored_secret(name: str) -> str:
    """A random value made on first use and kept in the data folder, for its owner's eyes only."""
    path = data_folder() / name
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Linked into place whole, so that processes starting together all read the same value.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, contextlib.suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.link(draft.name, path)
    return path.read_text()
