"""Writes a new file so that it appears only when complete, and never overwrites another."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from triggerhub.values.errors import Conflict, HubError


@contextmanager
def new_database_file(path: Path) -> Iterator[Path]:
    """A private file to fill. It is checked, made durable, and only then given its name."""
    if path.exists():
        raise Conflict(f"{path} exists already, and is not overwritten.")
    try:
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", suffix=".partial") as partial:
            yield Path(partial.name)
            with closing(sqlite3.connect(partial.name)) as copy:
                if (verdict := copy.execute("PRAGMA integrity_check").fetchone()[0]) != "ok":
                    raise HubError(f"The copy is damaged ({verdict}); nothing was removed.")
            os.fsync(partial.fileno())
            os.link(partial.name, path)
        folder = os.open(path.parent, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)
    except (OSError, sqlite3.Error) as error:
        raise HubError(f"Cannot write {path}: {getattr(error, 'strerror', None) or error}.") from None


def open_read_only(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
