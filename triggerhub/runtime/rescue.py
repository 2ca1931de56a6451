"""Restores the home folder if it is deleted while the hub runs, from what the process still has open."""

import logging
import os
import signal
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from triggerhub.models import database_file
from triggerhub.runtime.home import put_back_home, write_private
from triggerhub.values.errors import HubError

logger = logging.getLogger(__name__)
LOOK_SECONDS = 0.25


@contextmanager
def watching_home() -> Iterator[None]:
    """Rewrite a deleted key at once. If the database is deleted, stop the process and then save a copy."""
    ended = threading.Event()
    with ExitStack() as stack:
        if path := database_file.path():
            held = stack.enter_context(closing(sqlite3.connect(path)))
            held.execute("PRAGMA schema_version")  # The first read opens the write-ahead log.
            stack.callback(_save_if_gone, held, path)
        stack.callback(ended.set)
        threading.Thread(target=_watch, args=[ended], name="home watcher", daemon=True).start()
        yield


def _watch(ended: threading.Event) -> None:
    while not ended.wait(LOOK_SECONDS):
        with suppress(OSError):  # Whatever is deleting it may not have finished.
            put_back_home()
            if database_file.is_gone():
                logger.error("%s is deleted or moved. The hub stops, to save what it holds.", database_file.path())
                os.kill(os.getpid(), signal.SIGTERM)
                return


def _save_if_gone(held: sqlite3.Connection, path: Path) -> None:
    if not database_file.is_gone():
        return
    put_back_home()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    copy = path.with_stem(f"{path.stem}-rescued-{time.strftime('%Y%m%d-%H%M%S')}")
    write_private(copy, b"")
    with closing(sqlite3.connect(copy)) as target:
        held.backup(target)
    lost = f"{path} was deleted or moved while the hub ran"
    if _has_tables(path):
        raise HubError(f"{lost}, and another database has taken its place. What it held is in {copy}.")
    for suffix in ("-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)
    copy.replace(path)
    raise HubError(f"{lost}. It has been put back whole; start the hub again. To start afresh, stop the hub first.")


def _has_tables(path: Path) -> bool:
    """A thread that connects after the deletion leaves an empty database."""
    with closing(sqlite3.connect(path)) as database:
        return bool(database.execute("SELECT 1 FROM sqlite_master").fetchone())
