"""A backup is the whole database as one SQLite file, whichever database it came from and whichever it goes to."""

import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.apps import apps
from django.contrib.auth import get_user_model
from django.db import DEFAULT_DB_ALIAS, connection, connections, models, transaction
from django.db.migrations.executor import MigrationExecutor

from triggerhub.engine.store.transactions import allow_pauses
from triggerhub.ledger.batches import batches
from triggerhub.ledger.files import new_database_file, open_read_only
from triggerhub.ledger.snapshot import snapshot
from triggerhub.models import Calendar, Decision, DefinitionsVersion, Job, Pool, Process, Secret, Source, Token
from triggerhub.models.django_internals import delete_all
from triggerhub.models.schema import create_or_migrate
from triggerhub.models.secret import WrongKey
from triggerhub.values.errors import Conflict, HubError

FILE = "backup"
ROWS_PER_FETCH = 16  # A row of a log can take megabytes.
LAST_ID = {
    "sqlite": "SELECT max(seq) FROM sqlite_sequence WHERE name = %s",
    "postgresql": "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, 'id')::regclass)",
}
SET_LAST_ID = {
    "sqlite": [
        "DELETE FROM sqlite_sequence WHERE name = %(table)s",
        "INSERT INTO sqlite_sequence VALUES (%(table)s, %(id)s)",
    ],
    "postgresql": ["SELECT setval(pg_get_serial_sequence(%(table)s, 'id'), %(id)s)"],
}
Advance = Callable[[int], object]


def back_up(path: Path, advance: Advance) -> dict[str, int]:
    """Write a consistent backup. The hub may keep running."""
    with new_database_file(path) as partial, _attached(partial), snapshot(), transaction.atomic(FILE):
        return _copy(DEFAULT_DB_ALIAS, FILE, advance)


def restore(path: Path, advance: Advance) -> dict[str, int]:
    """Restore a backup into an empty database. The file is not changed."""
    _check_is_backup(path)
    signs_of_use = (Calendar, Job, Pool, Source, Secret, Token, Decision, get_user_model())
    if any(model._default_manager.exists() for model in signs_of_use):
        raise Conflict("This database is in use already; a backup is only restored into an empty one.")
    with tempfile.TemporaryDirectory() as folder, _attached(Path(shutil.copy(path, folder))), transaction.atomic():
        allow_pauses(0)
        counts = _copy(FILE, DEFAULT_DB_ALIAS, advance)
        DefinitionsVersion.advance()
        if not all(secret.readable for secret in Secret.objects.all()[:1]):
            raise WrongKey(f"This key does not open the secrets in {path}; set TRIGGERHUB_SECRET_KEY to its hub's key.")
        return counts


def _check_is_backup(path: Path) -> None:
    try:
        with closing(open_read_only(path)) as file:
            applied = {name for (name,) in file.execute("SELECT name FROM django_migrations WHERE app = 'triggerhub'")}
    except sqlite3.Error as error:
        raise HubError(f"Cannot read {path} as a backup: {error}.") from None
    if not applied:
        raise HubError(f"{path} is not a TriggerHub backup.")
    if applied - {name for app, name in MigrationExecutor(connection).loader.disk_migrations if app == "triggerhub"}:
        raise HubError(f"{path} is from a later TriggerHub; upgrade before restoring it.")


@contextmanager
def _attached(path: Path) -> Iterator[None]:
    """Open the file as a second database, migrated to the current schema."""
    own = {
        "ENGINE": "triggerhub.sqlite",
        "NAME": str(path),
        "OPTIONS": {"init_command": "PRAGMA synchronous=OFF"},
    }
    connections.settings[FILE] = connection.settings_dict | own
    try:
        create_or_migrate(FILE)
        yield
    finally:
        connections[FILE].close()
        del connections[FILE], connections.settings[FILE]


def _tables() -> list[type[models.Model]]:
    own = [model for app in ("triggerhub", "django_celery_beat") for model in apps.get_app_config(app).get_models()]
    return [get_user_model(), *(model for model in own if model is not Process)]


def _copy(source: str, target: str, advance: Advance) -> dict[str, int]:
    counts = dict.fromkeys((str(model._meta.verbose_name_plural) for model in _tables()), 0)
    for model in _tables():
        delete_all(model, target)
        rows = model._base_manager.using(source).iterator(chunk_size=ROWS_PER_FETCH)
        for batch in batches(rows, 1000, _size_of):
            model._base_manager.using(target).bulk_create(batch)
            counts[str(model._meta.verbose_name_plural)] += len(batch)
            advance(len(batch))
        if model._meta.auto_field:
            _carry_last_id(model._meta.db_table, source, target)
    return counts


def _size_of(row: models.Model) -> int:
    return sum(len(str(value)) for value in vars(row).values() if isinstance(value, str | dict | list))


def _carry_last_id(table: str, source: str, target: str) -> None:
    """Copy the table's id sequence. History outlives its trigger, so a deleted trigger's id must not be reused."""
    with connections[source].cursor() as reader, connections[target].cursor() as writer:
        reader.execute(LAST_ID[connections[source].vendor], [table])
        if last := reader.fetchone()[0]:
            for statement in SET_LAST_ID[connections[target].vendor]:
                writer.execute(statement, {"table": table, "id": last})
