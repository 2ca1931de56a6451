"""Whether an event that came now would be stored. That needs the database, and neither a broker nor a worker."""

import shutil
import time
from secrets import token_hex

from triggerhub.engine.store.transactions import writing
from triggerhub.ledger.size import share_used
from triggerhub.models import Process, clock, database_file

TRIAL_BYTES = 64 * 1024  # Larger than an event, because a smaller write could succeed where an event would fail.
TRIAL_SECONDS = 1
LEAST_FREE_BYTES = 1024 * 1024


class TrialWrite:
    """Tests that the database can be written. A success is cached for a second, because anybody can call the probe."""

    def __init__(self) -> None:
        self._good_until = 0.0

    def __call__(self) -> None:
        if time.monotonic() < self._good_until:
            return
        with writing():
            now, filler = clock.now(), {"filler": token_hex(TRIAL_BYTES // 2)}
            Process.objects.create(pk=token_hex(), details=filler, started_at=now, seen_at=now).delete()
        self._good_until = time.monotonic() + TRIAL_SECONDS


_try_writing = TrialWrite()


def obstacle() -> str | None:
    """Why events cannot be stored now, or None. A database that cannot be read or written raises an error."""
    database_file.require()
    if (path := database_file.path()) and shutil.disk_usage(path).free < LEAST_FREE_BYTES:
        return "The database's disk is full."
    if share_used() >= 1:
        return "The ledger is full."
    _try_writing()
    return None
