"""Ends work that takes too long or is no longer wanted."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from triggerhub.sources.errors import SourceError, Stopped
from triggerhub.values.durations import format_duration

CHECK_SECONDS = 0.05


class Deadline:
    def __init__(self, timeout: timedelta, stop: threading.Event | None = None) -> None:
        self.timeout = timeout
        self.stop = stop or threading.Event()
        self.ends = time.monotonic() + timeout.total_seconds()

    @property
    def over(self) -> bool:
        return self.stop.is_set() or time.monotonic() >= self.ends

    def check(self) -> None:
        if self.stop.is_set():
            raise Stopped("reading the source was stopped")
        if self.over:
            limit = format_duration(self.timeout)
            raise SourceError(f"reading the source timed out after {limit}; raise its timeout, or narrow it with where")

    def sleep(self, seconds: float) -> None:
        self.stop.wait(seconds)
        self.check()

    @contextmanager
    def interrupting(self, interrupt: Callable[[], object]) -> Iterator[None]:
        """Call `interrupt` from another thread once time is up, and again until the block ends."""
        done = threading.Event()

        def watch() -> None:
            while not done.wait(CHECK_SECONDS):
                if self.over:
                    with suppress(Exception):  # The query's own error is the one to report.
                        interrupt()

        watcher = threading.Thread(target=watch, name="source-deadline", daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()
