"""The entry point for reading a source. Every call opens its own connection, so it is thread-safe."""

import hashlib
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from triggerhub.sources.checks import Check
from triggerhub.sources.deadline import Deadline
from triggerhub.sources.errors import SourceError
from triggerhub.sources.files.listing import list_files
from triggerhub.sources.profiles import Profile
from triggerhub.sources.profiling import build_profile
from triggerhub.sources.reports import Report
from triggerhub.sources.settings import SourceSettings
from triggerhub.sources.stores.settings import is_remote
from triggerhub.sources.tables import Table
from triggerhub.sources.validation import run_checks
lazy from triggerhub.sources.databases.opening import open_database
lazy from triggerhub.sources.files.fetching import list_remote
lazy from triggerhub.sources.files.opening import open_files


def fingerprint(
    source: SourceSettings, secrets: Mapping[str, str] = frozendict(), stop: threading.Event | None = None
) -> str | None:
    """A hash that changes when the files, or the settings for reading them, change. None for a database."""
    if not source.path:
        return None
    reading = source.model_dump_json(exclude={"description", "timeout", "settle", "storage"})
    deadline = Deadline(source.timeout, stop)
    files = list_remote(source, secrets, deadline) if is_remote(source.path) else list_files(source.path)
    return hashlib.sha256(repr((reading, files)).encode()).hexdigest()


def test_connection(source: SourceSettings, secrets: Mapping[str, str]) -> str:
    with _open(source, secrets, None) as table:
        table.rows(f"SELECT 1 FROM {table.relation} AS source LIMIT 1")
        names = list(table.types)
        found = f"{len(names)} {'column' if len(names) == 1 else 'columns'}"
        listed = f": {', '.join(names[:10])}{', …' if names[10:] else ''}" if names else ""
        return " ".join([f"The source can be read and has {found}{listed}.", *table.notes])


def profile(source: SourceSettings, secrets: Mapping[str, str], stop: threading.Event | None = None) -> Profile:
    with _open(source, secrets, stop) as table:
        return build_profile(table, source.sample)


def validate(
    source: SourceSettings,
    secrets: Mapping[str, str],
    checks: list[Check],
    arguments: Mapping[str, Any],
    where: str | None = None,
    stop: threading.Event | None = None,
) -> Report:
    with _open(source, secrets, stop) as table:
        return run_checks(table, checks, arguments, where)


@contextmanager
def _open(source: SourceSettings, secrets: Mapping[str, str], stop: threading.Event | None) -> Iterator[Table]:
    # These are imported lazily, because DuckDB and SQLAlchemy load slowly and most processes need neither.
    deadline = Deadline(source.timeout, stop)
    opened = open_files(source, secrets, deadline) if source.path else open_database(source, secrets, deadline)
    try:
        with opened as table:
            if table.types:  # An empty file has no columns for a condition to name.
                table.relation = table.filtered(source.where)
            yield table
    except SourceError:
        deadline.check()  # Report a timeout or stop instead of the driver's error.
        raise
