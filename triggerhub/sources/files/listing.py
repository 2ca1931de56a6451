"""Which files a path means, and whether their writers are done."""

import glob
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from triggerhub.sources.deadline import Deadline
from triggerhub.sources.errors import NotReady, SourceError
from triggerhub.sources.settings import SourceSettings
from triggerhub.sources.stores.globs import Entry


class File(NamedTuple):
    path: Path
    size: int
    modified_ns: int
    changed_ns: int
    """Moves even when a copy keeps the size and the modification time."""

    @property
    def age(self) -> float:
        return abs(time.time() - self.modified_ns / 1e9)


def list_files(pattern: str) -> list[File]:
    try:
        literal = Path(pattern).exists() or not glob.has_magic(pattern)
        names = [pattern] if literal else sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
        files = []
        for path in map(Path, names):
            with suppress(FileNotFoundError):
                status = path.stat()
                if stat.S_ISREG(status.st_mode) and not path.name.startswith("~$"):  # Excel's lock files.
                    files.append(File(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    except OSError as error:
        raise SourceError(f"cannot read {pattern}: {error.strerror}") from None
    if files:
        return files
    if Path(pattern).is_dir():
        raise SourceError(f"{pattern} is a folder; name its files, as in {Path(pattern) / '*.csv'}")
    raise SourceError(f"there is no file {pattern}" if literal else f"no file matches {pattern}")


def check_present(pattern: str) -> None:
    """Raises as `list_files` does, but stops looking at the first file."""
    if not any(Path(name).is_file() for name in glob.iglob(pattern, recursive=True)):  # noqa: PTH207
        list_files(pattern)


def settled_files(source: SourceSettings, deadline: Deadline) -> AbstractContextManager[list[File]]:
    return settled(lambda: list_files(source.path or ""), lambda file: file.path, source, deadline)


@contextmanager
def settled[F: (File, Entry)](
    listing: Callable[[], list[F]], path_of: Callable[[F], object], source: SourceSettings, deadline: Deadline
) -> Iterator[list[F]]:
    """Yield the files once they have settled. Raises NotReady if they change before the block ends."""
    files = listing()

    def refuse_if_changed() -> None:
        for file in set(files) ^ set(listing()):
            raise NotReady(f"{path_of(file)} is still being written")

    if (rest := source.settle.total_seconds() - min(file.age for file in files)) > 0:
        deadline.sleep(rest)
        refuse_if_changed()
    try:
        yield files
    except SourceError:
        refuse_if_changed()
        raise
    refuse_if_changed()
