"""Folders on the worker's own disks and mounts."""

import os

from triggerhub.sources.deadline import Deadline
from triggerhub.sources.errors import SourceError
from triggerhub.sources.stores.globs import Entry, Glob, Matcher


class Folder:
    def __init__(self, glob: Glob, deadline: Deadline) -> None:
        self.glob, self._deadline = glob, deadline
        self.unreadable: list[str] = []
        """Folders inside it that were left out, such as lost+found."""

    def list_files(self) -> list[Entry]:
        if os.path.isdir(self.glob.pattern) and not self.glob.pattern.endswith("/"):  # noqa: PTH112
            raise SourceError(f"{self.glob.pattern} is a folder; name its files, as in {self.glob.pattern}/*")
        return self.glob.walk(self._read)

    def _read(self, folder: str, wanted: Matcher) -> tuple[list[Entry], list[tuple[str, bool]]]:
        self._deadline.check()
        path = self.glob.folder + folder
        try:
            return _scan(path, folder, wanted)
        except OSError as error:
            if folder and isinstance(error, PermissionError):
                self.unreadable.append(path)
            elif not (folder and isinstance(error, FileNotFoundError)):
                raise SourceError(f"cannot read the folder {path}: {error.strerror}") from None
            return [], []


def _scan(path: str, prefix: str, wanted: Matcher) -> tuple[list[Entry], list[tuple[str, bool]]]:
    files, folders = [], []
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)  # Spares resolving the whole path for each file.
    try:
        with os.scandir(descriptor) as items:
            for item in items:
                try:
                    if wanted(item.name) and item.is_file():
                        found = item.stat()
                        files.append(Entry(prefix + item.name, found.st_size, found.st_mtime_ns, found.st_ctime_ns))
                    elif item.is_dir():
                        folders.append((item.name, item.is_symlink()))
                except OSError as error:
                    # It was deleted since it was listed, or is a link that leads nowhere.
                    if not isinstance(error, FileNotFoundError) and not item.is_symlink():
                        raise
    finally:
        os.close(descriptor)
    return files, folders
