"""The real settings, in a throw-away data folder with its own PostgreSQL."""

import atexit
import os
import shutil
import tempfile

os.environ["ITEMBANK_DATA"] = tempfile.mkdtemp(prefix="itembank-test-")
atexit.register(shutil.rmtree, os.environ["ITEMBANK_DATA"], ignore_errors=True)
for name in ("DATABASE_URL", "BROKER_URL", "EMAIL_URL", "ITEMBANK_URL", "ITEMBANK_STORAGE"):
    os.environ.pop(name, None)
os.environ.update(ITEMBANK_ENCODER="sentence-transformers/all-MiniLM-L6-v2", ITEMBANK_SOLVER="none")  # Small models.
os.environ["OMP_NUM_THREADS"] = "1"  # Test files already run on every core.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"  # Playwright keeps an event loop running.

from itembank.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
DATABASES["default"] |= {"CONN_MAX_AGE": 0, "OPTIONS": {"options": "-c synchronous_commit=off"}}  # noqa: F405
