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
from triggerhub.models import ConsumedId, Decision, Execution, Job, Trigger, TriggerKey
from triggerhub.models.trigger_key import TriggerOrKey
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
        self.keys: dict[str, TriggerKey] = {}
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

    def may_keep_no_more(self, trigger: Trigger) -> bool:
        """Whether the trigger's waiting events would take the last room in the ledger."""
        return False

    def group(self, group_id: UUID) -> Execution | None:
        """Return the locked group. It is the same object on each call, so that changes to it add up."""
        return self.groups.get(group_id)

    @abstractmethod
    def load_keys(self, blanks: Iterable[TriggerKey]) -> None:
        """Load the keys into `self.keys`, using the blank for one that has no row.

        Loaded keys are saved automatically.
        """

    @abstractmethod
    def soonest_keys(self, trigger: Trigger, most: int) -> list[TriggerKey]:
        """The trigger's keys that are due first. The caller must add a key to `self.keys` for changes to be saved."""

    @abstractmethod
    def wake_keys(self, trigger: Trigger) -> None:
        """Make every key of the trigger that holds events due now."""

    @abstractmethod
    def last_cooldown(self, trigger: Trigger) -> datetime | None:
        """When the last cooldown among the trigger's keys ends."""

    def key(self, blank: TriggerKey) -> TriggerKey:
        self.load_keys([blank])
        return self.keys[blank.pk]

    def load_keys_of(self, rows: Iterable[Decision | Execution]) -> None:
        missing = (row for row in rows if row.key_id and row.key_id not in self.keys)
        self.load_keys(TriggerKey(id=row.key_id or "", trigger_id=row.trigger_id or 0) for row in missing)

    def key_of(self, row: Decision | Execution) -> TriggerKey | None:
        if not row.key_id:
            return None
        self.load_keys_of([row])
        return self.keys[row.key_id]

    def _schedule(self, key: TriggerKey) -> bool:
        """Set the key's `due_at`. Returns False if the key is idle, so that its row is removed."""
        if key.is_idle(self.now):
            return False
        key.due_at, trigger = key.deadline(), self.triggers[key.trigger_id]
        trigger.release_at = min(filter(None, (trigger.release_at, key.due_at)), default=None)
        return True

    def held(self, owner: TriggerOrKey, most: int | None = None, **match: Any) -> list[Decision]:
        """The held decisions of a trigger or key, in the order of release."""
        own = {"trigger_id" if isinstance(owner, Trigger) else "key_id": owner.pk}
        return self.decisions(RELEASE_ORDER, most, status=DecisionStatus.HELD, **own, **match)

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
            if decision.status == DecisionStatus.HELD and (key := self.key_of(decision)):
                key.held += step
            trigger.waiting += step * (decision.status == DecisionStatus.WAITING)
