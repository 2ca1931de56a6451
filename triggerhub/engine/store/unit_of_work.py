"""One transaction's view of run state. It has two forms: on the database, and in memory for backtests."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db import models

from triggerhub.engine.store.verdict import Verdict
from triggerhub.jobs.run import Outcome
from triggerhub.models import ConsumedId, Decision, Execution, Job, Trigger
from triggerhub.values.errors import NotFound
from triggerhub.values.events import Notice
from triggerhub.values.ids import new_id
from triggerhub.values.statuses import DecisionStatus

ROW_BYTES = 600  # What a decision or execution takes besides its texts, with its index entries.
RELEASE_ORDER = ("backfill", "ready_at", "id")


class Ended(NamedTuple):
    """A finished execution whose effects on its job, trigger and listeners have not been applied yet."""

    execution: Execution
    outcome: Outcome
    earlier_status: str | None = None
    """The final status that it had before, if this result came late."""


class UnitOfWork(ABC):
    now: datetime

    def __init__(self) -> None:
        self.jobs: dict[int, Job] = {}
        self.triggers: dict[int, Trigger] = {}
        self.groups: dict[UUID, Execution] = {}
        self.consumed: dict[tuple[str, str], ConsumedId | None] = {}
        self.subscribers: dict[str, list[int]] = {}
        self.ended: deque[Ended] = deque()
        self.notices: deque[Notice[Execution]] = deque()
        self.queues_with_work: set[str] = set()
        self.grown_bytes = 0
        self.new_id = new_id

    @abstractmethod
    def lock(self, trigger_ids: Iterable[int | None] = (), job_ids: Iterable[int | None] = ()) -> None:
        """Load these, with the triggers' jobs and parents. What does not exist is left out."""

    @abstractmethod
    def add(self, row: models.Model) -> None:
        """Mark a new row for insertion."""

    @abstractmethod
    def touch(self, row: Decision | Execution) -> None:
        """Mark a changed row for update. Jobs and triggers are saved without this call."""

    @abstractmethod
    def flush(self) -> None:
        """Write what was added and touched so far, so that queries see it."""

    @abstractmethod
    def decisions(self, order: tuple[str, ...] = (), most: int | None = None, **match: Any) -> list[Decision]:
        """`match` holds lookups, as for a query set. In memory only held and waiting decisions are found."""

    @abstractmethod
    def ledger_full(self, job_id: int) -> bool: ...

    def group(self, group_id: UUID) -> Execution | None:
        """Locked, and the same object each time."""
        return self.groups.get(group_id)

    def trigger(self, trigger_id: int) -> Trigger:
        self.lock([trigger_id])
        if trigger_id not in self.triggers:
            raise NotFound("The trigger has been removed.")
        return self.triggers[trigger_id]

    def lineage(self, trigger: Trigger) -> list[Trigger]:
        """From a trigger up to the outermost composite around it."""
        return [trigger, *(self.lineage(self.triggers[trigger.parent_id]) if trigger.parent_id else [])]

    def root(self, trigger: Trigger) -> Trigger:
        return self.triggers[trigger.root_id] if trigger.root_id else trigger

    def record(self, row: Decision | Execution) -> None:
        self.add(row)
        items = row.items if isinstance(row, Decision) else None
        self.grow(row, ROW_BYTES + len(f"{row.event_id}{row.arguments}{row.details}{items or ''}"))

    def grow(self, row: Decision | Execution, size: int) -> None:
        row.size += size
        self.grown_bytes += size

    def rule(self, decision: Decision, verdict: Verdict) -> None:
        """Give a decision its verdict, the first or a later one, and keep its trigger's counts."""
        self._count(decision, -1)
        decision.status, decision.reason, decision.message, decision.until = verdict
        decision.decided_at = self.now
        self._count(decision, +1)
        self.touch(decision)

    def _count(self, decision: Decision, step: int) -> None:
        if decision.status and decision.trigger_id:
            trigger = self.triggers[decision.trigger_id]
            trigger.counters[decision.counter] = trigger.counters.get(decision.counter, 0) + step
            trigger.held += step * (decision.status == DecisionStatus.HELD)
            trigger.waiting += step * (decision.status == DecisionStatus.WAITING)
