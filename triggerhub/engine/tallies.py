"""Counts of what is not worth a place in the ledger."""

import logging
import threading
from collections import Counter, defaultdict, deque
from typing import Any

from django.db import Error as DatabaseError
from django.db import connection

from triggerhub.engine.transaction import writing
from triggerhub.models import Tally

logger = logging.getLogger(__name__)


class Tallies:
    """Written at most once a second, however fast they come."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts: Counter[tuple[int, str]] = Counter()
        self._latest: dict[tuple[int, str], deque[dict[str, Any]]] = defaultdict(lambda: deque(maxlen=Tally.KEPT))

    def add(self, trigger_id: int, kind: str, entry: dict[str, Any]) -> None:
        with self._lock:
            if not self._counts:
                timer = threading.Timer(1, self._write_later)
                timer.daemon = True
                timer.start()
            self._counts[trigger_id, kind] += 1
            self._latest[trigger_id, kind].append(entry)

    def write(self) -> None:
        with self._lock:
            counted = [(*key, count, list(self._latest.pop(key))) for key, count in sorted(self._counts.items())]
            self._counts.clear()
        if counted:
            with writing():
                for trigger_id, kind, count, latest in counted:
                    Tally.add(trigger_id, kind, count, latest)

    def _write_later(self) -> None:
        try:
            self.write()
        except DatabaseError as error:
            logger.warning("Some refused requests were not counted: %s", error)
        finally:
            connection.close()


tallies = Tallies()
