"""An archive: a SQLite file with a row for each decision, holding it and its execution as JSON."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from triggerhub.ledger.files import new_database_file, open_read_only
from triggerhub.values.errors import HubError
from triggerhub.values.names import Address

APPLICATION_ID = 0x54484152  # "THAR"
FORMAT = 1
SCHEMA = f"""
    PRAGMA application_id = {APPLICATION_ID};
    PRAGMA user_version = {FORMAT};
    PRAGMA journal_mode = OFF;
    CREATE TABLE entries (id TEXT PRIMARY KEY, namespace TEXT, trigger TEXT, decision TEXT NOT NULL, execution TEXT);
    CREATE TABLE job_versions (id TEXT PRIMARY KEY, spec TEXT NOT NULL);
"""


class Entry(NamedTuple):
    id: str
    namespace: str
    trigger: str
    decision: str
    execution: str | None


class Archive:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def add(self, entries: Iterable[Entry], job_versions: Iterable[tuple[str, str]]) -> None:
        self._database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", entries)
        self._database.executemany("INSERT OR IGNORE INTO job_versions VALUES (?, ?)", job_versions)

    def entries(
        self, limit: int = -1, after: str = "", trigger: Address | None = None, **match: str
    ) -> Iterator[Entry]:
        """`match` holds keys of a decision, and the values that they must have."""
        namespace, name = trigger or (None, None)
        rows = self._database.execute(
            "SELECT * FROM entries WHERE id > :after AND (:name IS NULL OR namespace = :namespace"
            " AND (trigger = :name OR trigger GLOB :name || '.*'))"
            + "".join(f" AND json_extract(decision, '$.{key}') = :{key}" for key in match)
            + " ORDER BY id LIMIT :limit",
            {"after": after, "namespace": namespace, "name": name, "limit": limit, **match},
        )
        return map(Entry._make, rows)

    def summary(self) -> dict[str, Any]:
        decisions, executions, first, last = self._database.execute(
            "SELECT count(*), count(execution), min(json_extract(decision, '$.created_at')),"
            " max(json_extract(decision, '$.created_at')) FROM entries"
        ).fetchone()
        rows = self._database.execute("SELECT namespace, trigger, count(*) FROM entries GROUP BY 1, 2")
        triggers = {str(Address(namespace, name)) if name else "(by hand)": count for namespace, name, count in rows}
        return {
            "format": FORMAT,
            "decisions": decisions,
            "executions": executions,
            "first": first,
            "last": last,
            "triggers": triggers,
        }


def record_of(entry: Entry) -> dict[str, Any]:
    return {**json.loads(entry.decision), "execution": json.loads(entry.execution or "null")}


@contextmanager
def create_archive(path: Path) -> Iterator[Archive]:
    with new_database_file(path) as partial, closing(sqlite3.connect(partial)) as database, database:
        database.executescript(SCHEMA)
        yield Archive(database)


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    try:
        with closing(open_read_only(path)) as database:
            application, version = (
                database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")
            )
            if application != APPLICATION_ID:
                raise HubError(f"{path} is not a TriggerHub archive.")
            if version > FORMAT:
                raise HubError(f"{path} has format {version}, from a later TriggerHub; this one reads up to {FORMAT}.")
            yield Archive(database)
    except sqlite3.Error as error:
        raise HubError(f"Cannot read {path} as an archive: {error}.") from None
