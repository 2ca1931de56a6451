"""Detects a deleted database file. SQLite would go on writing to it, and lose everything when the process ends."""

import os
from pathlib import Path

from django.db import OperationalError, connection

_opened: dict[Path, os.stat_result] = {}


def remember() -> None:
    if connection.vendor == "sqlite":
        path = Path(connection.settings_dict["NAME"]).resolve()
        _opened[path] = path.stat()


def path() -> Path | None:
    return next(iter(_opened), None)


def is_gone() -> bool:
    """Whether the database file has been deleted, moved or replaced."""
    try:
        return not all(os.path.samestat(opened, path.stat()) for path, opened in _opened.items())
    except FileNotFoundError, NotADirectoryError:
        return True


def require() -> None:
    if is_gone():
        raise OperationalError(f"{path()} has been deleted or moved")
