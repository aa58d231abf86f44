"""The production settings, with a temporary data directory."""

import atexit
import os
import shutil
import tempfile

os.environ["TURNVIEW_DATA_DIR"] = tempfile.mkdtemp(prefix="turnview-tests-")
atexit.register(shutil.rmtree, os.environ["TURNVIEW_DATA_DIR"], ignore_errors=True)

from viewer.settings import *  # noqa: E402, F403
from viewer.settings import DATA_DIR, DATABASES  # noqa: E402

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file rather than an in-memory database, so that tests exercise WAL mode and locking.
    DATABASES["default"]["TEST"] = {"NAME": DATA_DIR / "test.sqlite3"}

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
