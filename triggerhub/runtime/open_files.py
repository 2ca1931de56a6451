"""Jobs, the database and web clients share one limit on open files. Clients get half of it at most."""

import logging
import os
import resource
import socket
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress

logger = logging.getLogger(__name__)
WANTED = 10_240  # The most that macOS grants.
ACCEPTS_PER_SECOND = 25_000
WARNING_SECONDS = 60


def raise_file_limit() -> int:
    """Raise the limit on open files to `WANTED`, or as far as is allowed. Returns the new limit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    limit = max(soft, min(hard, WANTED))
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
    return limit


class ConnectionLimit:
    """Granian accepts any number of connections, so this closes the oldest when there are too many."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._file_limit = raise_file_limit()
        self.most = min(self._file_limit, WANTED) // 2
        self._first_seen: dict[str, float] = {}
        self._next_warning = 0.0

    def enforce(self, spared: Callable[[], Collection[str]]) -> None:
        """Check for ever, often enough that a burst of connections cannot use up the remaining files between checks."""
        while True:
            time.sleep(self.most / ACCEPTS_PER_SECOND)
            if len(files := self._open_files()) > self.most:
                self._close_oldest(files, spared)

    def _open_files(self) -> Collection[int]:
        try:
            return [int(name) for name in os.listdir("/dev/fd")]  # noqa: PTH208  Paths cost ten times as much.
        except OSError:  # Listing the folder needs a free file descriptor too.
            return range(self._file_limit)

    def _close_oldest(self, files: Collection[int], spared: Callable[[], Collection[str]]) -> None:
        now = time.monotonic()
        clients = {client: file for file in files if (client := self._client_at(file))}
        self._first_seen = {client: self._first_seen.get(client, now) for client in clients}
        if len(clients) <= self.most:
            return
        oldest = sorted(clients.keys() - spared(), key=lambda client: (self._first_seen[client], clients[client]))
        for client in oldest[: len(clients) - self.most * 3 // 4]:
            if self._client_at(clients[client]) == client:  # The descriptor may have been reused by now.
                with suppress(OSError), _borrowed(clients[client]) as connection:
                    connection.shutdown(socket.SHUT_RDWR)
        if now >= self._next_warning:
            logger.warning("More than %d connections are open, so the oldest are being closed.", self.most)
            self._next_warning = now + WARNING_SECONDS

    def _client_at(self, file: int) -> str | None:
        """Its address as Granian writes it, if the file is a connection to the web server."""
        with suppress(OSError), _borrowed(file) as connection:
            if connection.family in (socket.AF_INET, socket.AF_INET6) and connection.getsockname()[1] == self._port:
                host, port, *_ = connection.getpeername()
                return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        return None


@contextmanager
def _borrowed(file: int) -> Iterator[socket.socket]:
    """Wrap a file descriptor as a socket, without duplicating it.

    There may be no free descriptor, and closing a duplicate of an SQLite file would drop its locks.
    """
    connection = socket.socket(fileno=file)
    try:
        yield connection
    finally:
        connection.detach()
