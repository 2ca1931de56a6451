"""The unit of work in memory. It holds its jobs and triggers from the start, and writes nothing."""

import operator
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import islice
from typing import Any

from django.db import models

from triggerhub.engine.store.unit_of_work import RELEASE_ORDER, UnitOfWork
from triggerhub.models import Decision, Execution, Trigger, TriggerKey
from triggerhub.values.ids import IdClock
from triggerhub.values.statuses import OPEN

LOOKUPS: frozendict[str, Callable[[Any, Any], bool]] = frozendict(
    {"": operator.eq, "gt": operator.gt, "lte": operator.le, "isnull": lambda value, null: (value is None) == null}
)
INDEXED = ("open_batch", "batch_id", "key_id", "status")  # The most selective first.
_place = operator.attrgetter(*RELEASE_ORDER)


class MemoryUnit(UnitOfWork):
    def __init__(self) -> None:
        super().__init__()
        self.consumed = defaultdict(lambda: None)
        self.new_id = IdClock().new_id  # Its own id clock, so that simulated times do not affect the ids of real rows.
        self.queued: list[Execution] = []
        self._open: dict[object, list[tuple[Any, Decision]]] = defaultdict(list)
        """The open decisions, indexed by each column in `INDEXED`. Each list is in the order of release."""
        self._filed: dict[object, tuple[Any, list[object]]] = {}
        self._stored_keys: dict[str, TriggerKey] = {}
        self._due_keys: list[tuple[datetime, str]] = []

    def lock(self, trigger_ids: Iterable[int | None] = (), job_ids: Iterable[int | None] = ()) -> None:
        pass

    def add(self, row: models.Model) -> None:
        if isinstance(row, Execution) and not row.finished and not row.is_group:
            self.queued.append(row)
        elif isinstance(row, Decision):
            self._file(row)

    def touch(self, row: Decision | Execution) -> None:
        if isinstance(row, Decision) and row.id in self._filed:
            place, indexes = self._filed.pop(row.id)
            for index in indexes:
                del self._open[index][bisect_left(self._open[index], (place,))]
            self._file(row)

    def _file(self, decision: Decision) -> None:
        if decision.status in OPEN:
            place = _place(decision)
            indexes = [(column, value) for column in INDEXED if (value := getattr(decision, column))]
            self._filed[decision.id] = place, [*indexes]
            for index in indexes:
                insort(self._open[index], (place, decision))

    def load_keys(self, blanks: Iterable[TriggerKey]) -> None:
        for blank in list(blanks):
            self.keys.setdefault(blank.pk, self._stored_keys.get(blank.pk, blank))

    def store_keys(self) -> None:
        """Store the loaded keys and drop the idle ones, as a commit does on the database."""
        while self.keys:
            id, key = self.keys.popitem()
            if self._stored_keys.pop(id, None) and key.due_at:
                del self._due_keys[bisect_left(self._due_keys, (key.due_at, id))]
            if self._schedule(key):
                self._stored_keys[id] = key
                if key.due_at:
                    insort(self._due_keys, (key.due_at, id))

    def soonest_keys(self, trigger: Trigger, most: int) -> list[TriggerKey]:
        self.store_keys()
        return [self._stored_keys[id] for _, id in self._due_keys[:most]]

    def wake_keys(self, trigger: Trigger) -> None:
        self.load_keys(self._stored_keys.values())
        for key in self.keys.values():
            key.release_at = self.now

    def last_cooldown(self, trigger: Trigger) -> datetime | None:
        return max(filter(None, (key.cooldown_until for key in (self._stored_keys | self.keys).values())), default=None)

    def flush(self) -> None:
        pass

    def decisions(self, order: tuple[str, ...] = (), most: int | None = None, **match: Any) -> list[Decision]:
        index = next(((column, match[column]) for column in INDEXED if match.get(column)), None)
        rows: Iterable[Decision] = (row for _, row in self._open.get(index, []))
        for key, value in match.items():
            rows = filter(_condition(key, value), rows)
        if order and order != RELEASE_ORDER:
            rows = sorted(rows, key=operator.attrgetter(*order))
        return list(islice(rows, most))

    def ledger_full(self, job_id: int) -> bool:
        return False


def _condition(key: str, value: Any) -> Callable[[Decision], bool]:
    column, _, lookup = key.partition("__")
    return lambda row: LOOKUPS[lookup](getattr(row, column), value)
