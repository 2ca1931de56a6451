"""The hub's settings, on a throwaway home. TEST_DATABASE=postgresql moves the suite to a private PostgreSQL."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("TRIGGERHUB_")]:
    del os.environ[name]
os.environ["TRIGGERHUB_HOME"] = home = tempfile.mkdtemp(prefix="triggerhub-tests-")
os.environ["TRIGGERHUB_SECRET_KEY"] = "a key for tests"
atexit.register(shutil.rmtree, home, ignore_errors=True)
if os.environ.get("TEST_DATABASE") == "postgresql":
    os.environ["TRIGGERHUB_DATABASE_URL"] = "postgresql://postgres@127.0.0.1/postgres"  # conftest adds the port.

from triggerhub.settings import *  # noqa: E402, F403
from triggerhub.settings import DATABASES  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    DATABASES["default"]["TEST"] = {"NAME": f"{home}/test.sqlite3"}  # A file, which threads can share.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
