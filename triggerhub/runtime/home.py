"""Gets the home folder, the key and the database ready. Every way of starting calls this first."""

import fcntl
import os
import pkgutil
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.contrib.auth import get_user_model
from django.contrib.auth.hashers import make_password
from django.db import connection

from triggerhub.ledger.size import start_measuring
from triggerhub.models import Secret, database_file
from triggerhub.models.schema import create_or_migrate
from triggerhub.models.secret import WrongKey
from triggerhub.runtime.ownership import require_own_database
from triggerhub.values.errors import HubError

MIGRATION_LOCK = 0x7472696767


@cache
def prepare(check_key: bool = True, may_be_shared: bool = False) -> bool:
    """Set up the home, the key and the database. Returns whether the hub is new."""
    try:
        _make_home()
        with exclusively("setup"):
            _keep_private(settings.HUB_HOME)
            require_own_database(may_be_shared)
            _settle_key()
            is_new = "django_migrations" not in connection.introspection.table_names()
            if is_new or not _migrated():
                _migrate()
            database_file.remember()
    except OSError as error:
        raise HubError(f"Cannot use {settings.HUB_HOME} as the home folder: {error.strerror}.") from None
    start_measuring()
    if check_key:
        _check_key()
    return is_new


def put_back_home() -> None:
    """Recreate the home folder and the key file, if they have been deleted since `prepare`."""
    _make_home()
    if not (os.environ.get("TRIGGERHUB_SECRET_KEY") or settings.HUB_KEY_FILE.exists()):
        keys = [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS]
        write_private(settings.HUB_KEY_FILE, "".join(f"{key}\n" for key in keys).encode())


def _make_home() -> None:
    """Create the home with a .gitignore, because by default it is inside the user's project."""
    if not (ignored := settings.HUB_HOME / ".gitignore").exists():
        settings.HUB_HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(ignored, "w", opener=_private) as file:
            file.write("*\n")


@contextmanager
def exclusively(name: str, refusal: str = "") -> Iterator[None]:
    """Hold a lock among the processes that share this home. With `refusal`, raise that instead of waiting."""
    with open(settings.HUB_HOME / f"{name}.lock", "w", opener=_private) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | (fcntl.LOCK_NB if refusal else 0))
        except BlockingIOError:
            raise HubError(refusal) from None
        yield


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _keep_private(home: Path) -> None:
    mode = home.stat()
    if mode.st_uid == os.geteuid() and mode.st_mode & 0o077 and not mode.st_mode & 0o1000:  # Never a folder like /tmp.
        home.chmod(0o700)
    if connection.vendor == "sqlite" and not Path(name := connection.settings_dict["NAME"]).exists():
        os.close(_private(name, os.O_CREAT))


def _settle_key() -> None:
    """Load the home's key. If there is none yet, store the random one that the settings generated."""
    if not os.environ.get("TRIGGERHUB_SECRET_KEY"):
        if not settings.HUB_KEY_FILE.exists():
            write_private(settings.HUB_KEY_FILE, f"{settings.SECRET_KEY}\n".encode())
        settings.SECRET_KEY, *older = settings.HUB_KEY_FILE.read_text().split()
        settings.SECRET_KEY_FALLBACKS = list(dict.fromkeys([*settings.SECRET_KEY_FALLBACKS, *older]))


def write_private(path: Path, content: bytes) -> None:
    """Write a file atomically, readable only by its owner."""
    partial = path.with_name(f"{path.name}.partial")
    with open(partial, "wb", opener=_private) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def _migrated() -> bool:
    """Whether all migrations are applied. Compares file names, since loading them would double a command's time."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT app, name FROM django_migrations")
        applied = set(cursor.fetchall())
    folders = {app.label: [str(Path(app.path, "migrations"))] for app in apps.get_app_configs()}
    known = {(app, file.name) for app, path in folders.items() for file in pkgutil.iter_modules(path)}
    if any(app == "triggerhub" for app, _ in applied - known):
        raise HubError("This database was upgraded by a later TriggerHub; install that version to use it.")
    return known <= applied


def _migrate() -> None:
    with _migrating_alone() if connection.vendor == "postgresql" else nullcontext():
        create_or_migrate()


@contextmanager
def _migrating_alone() -> Iterator[None]:
    """Hold the migration lock in a transaction on a second connection, because PgBouncer loses session locks."""
    pool = connection.pool  # type: ignore[attr-defined]
    while True:
        with connection.wrap_database_errors, pool.connection() as other, other.transaction():
            other.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            if other.execute("SELECT pg_try_advisory_xact_lock(%s)", [MIGRATION_LOCK]).fetchone()[0]:
                yield
                return
        time.sleep(0.2)  # Waiting inside the server would take a session that the migration may need.


def _check_key() -> None:
    if (secret := Secret.objects.order_by("pk").first()) and not secret.readable:
        raise WrongKey(
            "This key does not open the secrets in the database. Set TRIGGERHUB_SECRET_KEY to the key that they "
            "were stored under; if that is lost, `triggerhub keys forget` removes them."
        )


def create_first_admin() -> str | None:
    """Create the user `admin` if there are no users. Returns the password if one was generated."""
    users = get_user_model().objects
    if users.exists():
        return None
    given = os.environ.get("TRIGGERHUB_ADMIN_PASSWORD")
    password = given or secrets.token_hex(10)
    defaults = {"password": make_password(password), "is_staff": True, "is_superuser": True}
    _, created = users.get_or_create(username="admin", defaults=defaults)
    return password if created and not given else None
