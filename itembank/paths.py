"""Where the package's own files and the installation's data lie."""

import os
from pathlib import Path

from platformdirs import user_data_path

PACKAGE = Path(__file__).parent
# A wheel carries the templates inside the package; a checkout keeps them beside it.
TEMPLATES = PACKAGE / "templates" if (PACKAGE / "templates").is_dir() else PACKAGE.parent / "templates"


def data_folder() -> Path:
    return Path(os.environ.get("ITEMBANK_DATA") or user_data_path("itembank")).expanduser().resolve()
