"""A remote source's files, copied to a scratch folder so that they are read like any others."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from triggerhub.sources.deadline import Deadline
from triggerhub.sources.errors import SourceError
from triggerhub.sources.files.listing import File, settled
from triggerhub.sources.settings import SourceSettings
from triggerhub.sources.stores.globs import Entry, Glob
from triggerhub.sources.stores.remote import Remote, open_remote


def list_remote(source: SourceSettings, secrets: Mapping[str, str], deadline: Deadline) -> list[Entry]:
    with open_remote(Glob(source.path or ""), source.storage, secrets, deadline) as remote:
        return _list(remote)


@contextmanager
def fetched_files(source: SourceSettings, secrets: Mapping[str, str], deadline: Deadline) -> Iterator[list[File]]:
    glob = Glob(source.path or "")
    with tempfile.TemporaryDirectory(prefix="triggerhub-") as folder:
        with (
            open_remote(glob, source.storage, secrets, deadline) as remote,
            settled(lambda: _list(remote), lambda entry: glob.folder + entry.name, source, deadline) as entries,
        ):
            files = [_fetch(remote, entry, Path(f"{folder}/{entry.name}")) for entry in entries]
        try:
            yield files
        except SourceError as error:
            raise type(error)(str(error).replace(f"{folder}/", glob.folder)) from None


def _list(remote: Remote) -> list[Entry]:
    if entries := sorted(entry for entry in remote.list_files() if not Path(entry.name).name.startswith("~$")):
        return entries
    raise SourceError(f"no file matches {remote.glob.pattern}")


def _fetch(remote: Remote, entry: Entry, target: Path) -> File:
    if ".." in entry.name.split("/"):
        raise SourceError(f"{remote.glob.folder}{entry.name} has .. in its name, so it is not read")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        remote.download(entry, target)
    except FileNotFoundError:
        raise SourceError(f"{remote.glob.folder}{entry.name} was removed while it was read") from None
    os.utime(target, ns=(entry.modified_ns, entry.modified_ns))
    return File(target, entry.size, entry.modified_ns, entry.changed_ns)
