"""The unit of work in memory. It holds its jobs and triggers from the start, and writes nothing."""

import operator
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

from django.db import models

from triggerhub.engine.store.unit_of_work import RELEASE_ORDER, UnitOfWork
from triggerhub.engine.store.verdict import Verdict
from triggerhub.models import Decision, Execution
from triggerhub.values.ids import IdClock
from triggerhub.values.statuses import OPEN

LOOKUPS: frozendict[str, Callable[[Any, Any], bool]] = frozendict(
    {"": operator.eq, "gt": operator.gt, "lte": operator.le, "isnull": lambda value, null: (value is None) == null}
)
_place = operator.attrgetter(*RELEASE_ORDER)


class MemoryUnit(UnitOfWork):
    def __init__(self) -> None:
        super().__init__()
        self.consumed = defaultdict(lambda: None)
        self.new_id = IdClock().new_id  # Its own id clock, so that simulated times do not affect the ids of real rows.
        self.queued: list[Execution] = []
        self._open: dict[str, list[Decision]] = {status: [] for status in OPEN}
        """Kept in the order of release, which is the one that most queries ask for."""

    def lock(self, trigger_ids: Iterable[int | None] = (), job_ids: Iterable[int | None] = ()) -> None:
        pass

    def add(self, row: models.Model) -> None:
        if isinstance(row, Execution) and not row.finished and not row.is_group:
            self.queued.append(row)
        elif isinstance(row, Decision) and row.status in self._open:
            insort(self._open[row.status], row, key=_place)

    def rule(self, decision: Decision, verdict: Verdict) -> None:
        if decision.status in self._open and decision.status != verdict.status:
            rows = self._open[decision.status]
            del rows[bisect_left(rows, _place(decision), key=_place)]
        super().rule(decision, verdict)

    def touch(self, row: Decision | Execution) -> None:
        pass

    def flush(self) -> None:
        pass

    def decisions(self, order: tuple[str, ...] = (), most: int | None = None, **match: Any) -> list[Decision]:
        rows: Iterable[Decision] = self._open.get(match.pop("status", ""), [])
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
