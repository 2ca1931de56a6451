"""Avoids SQLite's WAL-reset bug: up to 3.51.2, a checkpoint can lose what another connection commits meanwhile.

On those versions automatic checkpoints are turned off. They are made here instead, while no connection can write.
"""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

IS_NEEDED = sqlite3.sqlite_version_info < (3, 51, 3)
LOG_BYTES = 4 * 1024 * 1024  # About where SQLite itself would make one.


def take_over(connection: sqlite3.Connection) -> None:
    """Turn off automatic checkpoints. The log is truncated to the limit on reset, so a larger file needs one."""
    connection.executescript(f"PRAGMA wal_autocheckpoint=0; PRAGMA journal_size_limit={LOG_BYTES}")


def make_if_due(connection: sqlite3.Connection, path: Path) -> None:
    """Make a checkpoint after a commit, if one is due. A failure is ignored: the next commit tries again."""
    with suppress(OSError, sqlite3.Error):
        if Path(f"{path}-wal").stat().st_size > LOG_BYTES:
            # A FULL checkpoint takes the write lock itself, but goes on without it after a timeout.
            connection.execute("BEGIN IMMEDIATE")
            try:
                with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=rw", uri=True)) as other:
                    other.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
            finally:
                connection.rollback()
