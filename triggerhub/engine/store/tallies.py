"""Counts of things that are not recorded in the ledger, such as refused requests."""

import logging
import threading
from collections import Counter, defaultdict, deque
from typing import Any

from django.db import Error as DatabaseError
from django.db import connection

from triggerhub.engine.store.transactions import writing
from triggerhub.models import Tally, Trigger

logger = logging.getLogger(__name__)


class Tallies:
    """Collects counts in memory, and writes them at most once a second."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts: Counter[tuple[int, str]] = Counter()
        self._latest: dict[tuple[int, str], deque[dict[str, Any]]] = defaultdict(lambda: deque(maxlen=Tally.KEPT))

    @property
    def unwritten(self) -> int:
        with self._lock:
            return self._counts.total()

    def add(self, trigger_id: int, kind: str, entry: dict[str, Any]) -> None:
        if connection.in_atomic_block:  # Like an event, it joins the caller's transaction.
            Tally.add(trigger_id, kind, 1, [entry])
            return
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
                existing = set(
                    Trigger.objects.filter(pk__among=[id for id, *_ in counted]).values_list("pk", flat=True)
                )
                for trigger_id, kind, count, latest in counted:
                    if trigger_id in existing:  # Skip a deleted trigger, whose error would lose the other counts too.
                        Tally.add(trigger_id, kind, count, latest)

    def _write_later(self) -> None:
        try:
            self.write()
        except DatabaseError as error:
            logger.warning("Some refused requests were not counted: %s", error)
        finally:
            connection.close()


tallies = Tallies()
