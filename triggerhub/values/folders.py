"""Paths that follow a folder to another place."""

import glob
import re


def moved(value: object, old_folder: str, new_folder: str, is_glob: bool = False) -> str | None:
    """Where a path or a SQLite URL in the old folder leads now. None for anything else."""
    if is_glob:
        old_folder, new_folder = glob.escape(old_folder), glob.escape(new_folder)
    parts = re.fullmatch(rf"(sqlite[\w+]*:///)?{re.escape(old_folder)}(/.*)?", str(value))
    return f"{parts[1] or ''}{new_folder}{parts[2] or ''}" if parts else None
