"""Files that a command is given. A remote command reads them too, so this imports nothing slow."""

import os
import sys
from pathlib import Path
from typing import NamedTuple
lazy import subprocess

from triggerhub.values.errors import HubError

STANDARD_INPUT = "-"
SUFFIXES = (".yaml", ".yml", ".json")
MAX_BYTES = 64 * 1024 * 1024


class GivenFile(NamedTuple):
    path: str
    """The path as the user gave it."""
    content: bytes
    name: str
    """A name that is the same in every checkout of its repository."""


class Given(NamedTuple):
    """The files that one path on the command line names."""

    files: list[GivenFile]
    name: str
    """The name of a folder ends with a slash."""


def read_given(path: str) -> Given:
    """A file, standard input, or the manifests in a folder and below it."""
    if path == STANDARD_INPUT:
        return Given([GivenFile("standard input", sys.stdin.buffer.read(MAX_BYTES + 1), path)], path)
    place = Path(path)
    try:
        name = _lasting_name(place.resolve())
        if not place.is_dir():
            return Given([GivenFile(path, _read(place), name)], name)
        files = [GivenFile(str(one), _read(one), f"{name}/{one.relative_to(place)}") for one in _manifests_in(place)]
    except OSError as error:
        raise HubError(f"Cannot read {error.filename or path}: {error.strerror}.") from None
    if not files:
        raise HubError(f"{path} holds no manifest: no file ends with {', '.join(SUFFIXES)}.")
    return Given(files, f"{name}/")


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def _manifests_in(folder: Path) -> list[Path]:
    def fail(error: OSError) -> None:
        raise error  # With --prune, a folder that is passed over would lose its definitions.

    found = []
    for here, folders, names in folder.walk(on_error=fail):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [here / name for name in names if _is_manifest(name.lower())]
    return sorted(found)


def _is_manifest(name: str) -> bool:
    return name.endswith(SUFFIXES) and not name.startswith(".") and not name.endswith(".schema.json")


def _lasting_name(path: Path) -> str:
    """The repository's name and the path within it. Outside Git, the whole path."""
    root = next((folder for folder in (path, *path.parents) if (folder / ".git").exists()), None)
    if root is None:
        return str(path)
    try:
        url = subprocess.run(["git", "config", "remote.origin.url"], cwd=root, capture_output=True).stdout
    except FileNotFoundError:
        url = b""
    repository = os.fsdecode(url).strip().rstrip("/").replace(":", "/").rpartition("/")[2].removesuffix(".git")
    return str(Path(repository or root.name, path.relative_to(root)))
