"""Hears what the jobs say of themselves. A pipe still works when the disk is full."""

import os
import threading
from typing import NamedTuple


class Mark(NamedTuple):
    job: str
    key: str
    execution: str
    attempt: str
    step: str
    """start, fail or done."""


class Marks:
    def __init__(self, folder):
        self.heard = []
        self._path = folder / "marks"
        self._reader = threading.Thread(target=self._read, daemon=True)

    def __enter__(self):
        os.mkfifo(self._path)
        self._held_open = os.open(self._path, os.O_RDWR)
        self._reader.start()
        return self

    def __exit__(self, *_):
        os.close(self._held_open)
        self._reader.join(30)

    def _read(self):
        with self._path.open() as pipe:
            for line in pipe:
                self.heard.append(Mark(*line.split()))
