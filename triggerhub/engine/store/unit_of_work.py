"""One transaction's view of run state. Changes are collected here and written with a statement per table."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import models

from triggerhub.engine.store import locks
from triggerhub.engine.store.verdict import Verdict
from triggerhub.models import ConsumedId, Decision, Execution, Job, Meter, Trigger, bulk, clock
from triggerhub.models.prepared import Param, prepared
from triggerhub.values.errors import NotFound

MOST_RELEASED = 1000  # In one go, which keeps transactions short.
ROW_BYTES = 600  # What a decision or execution takes besides its texts, with its index entries.


@dataclass(slots=True)
class Notice:
    """An event of the hub's own, before its listeners are known."""

    type: str
    namespace: str
    payload: dict[str, Any]
    trigger_id: int | None = None
    execution: Execution | None = None
    depth: int = 0


@prepared
def _triggers() -> models.QuerySet[Trigger]:
    return Trigger.objects.filter(pk__among=Param("ids"))


class UnitOfWork:
    now: datetime

    def __init__(self) -> None:
        self.jobs: dict[int, Job] = {}
        self.triggers: dict[int, Trigger] = {}
        self.consumed: dict[tuple[str, str], ConsumedId | None] = {}
        self.subscribers: dict[str, list[int]] = {}
        self.notices: deque[Notice] = deque()
        self.queues_with_work: set[str] = set()
        self.grown_bytes = 0
        self._new: dict[type[models.Model], list[models.Model]] = defaultdict(list)
        self._changed: dict[type[Decision | Execution], dict[object, models.Model]] = defaultdict(dict)

    def lock(self, trigger_ids: Iterable[int | None] = (), job_ids: Iterable[int | None] = ()) -> None:
        """Load these, with the triggers' jobs and parents. What does not exist is left out."""
        triggers = {id for id in trigger_ids if id} - self.triggers.keys()
        jobs = {id for id in job_ids if id} - self.jobs.keys()
        if hasattr(self, "now") and not triggers and not jobs:
            return
        while triggers or jobs:
            triggers, jobs = self._load(triggers, jobs)
        self.now = clock.now()

    def _load(self, trigger_ids: set[int], job_ids: set[int]) -> tuple[set[int], set[int]]:
        """Gives the triggers and jobs that are left: parents, and triggers whose jobs are not locked, with those."""
        if not self.jobs:
            self.jobs = {job.pk: job for job in locks.first(job_ids, trigger_ids)}
        elif job_ids:
            self.jobs |= {job.pk: job for job in locks.further(job_ids)}
        found = _triggers()(ids=trigger_ids) if trigger_ids else []
        self.triggers |= {trigger.pk: trigger for trigger in found if trigger.job_id in self.jobs}
        needed = {id for trigger in found for id in (trigger.pk, trigger.parent_id) if id}
        return needed - self.triggers.keys(), {trigger.job_id for trigger in found} - self.jobs.keys()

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

    @cached_property
    def _ledger_bytes(self) -> int:
        return Meter.read(Meter.LEDGER_BYTES)

    @property
    def ledger_full(self) -> bool:
        limit = settings.HUB_LEDGER_MAX_BYTES
        return bool(limit) and self._ledger_bytes + self.grown_bytes >= limit

    def add(self, row: models.Model) -> None:
        self._new[type(row)].append(row)

    def record(self, row: Decision | Execution) -> None:
        self.add(row)
        self.grow(row, ROW_BYTES + len(f"{row.event_id}{row.arguments}{row.details}"))

    def grow(self, row: Decision | Execution, size: int) -> None:
        row.size += size
        self.grown_bytes += size

    def touch(self, row: Decision | Execution) -> None:
        if not row._state.adding:
            self._changed[type(row)][row.pk] = row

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
            trigger.held += step * (decision.status == "held")
            trigger.waiting += step * (decision.status == "waiting")

    def decisions(self, **match: Any) -> models.QuerySet[Decision]:
        self.flush()
        return Decision.objects.filter(**match)

    def credit(self, decision_ids: list[str], execution_id: UUID | None) -> None:
        """Tell the inputs of a join that was held which execution it became."""
        self.decisions(pk__in=decision_ids).update(execution=execution_id)

    def ready_held(self, trigger: Trigger, **match: Any) -> Iterator[Decision]:
        """Held events past their delay, live ones before backfills. Most callers stop at the first or second."""
        live = {"backfill": 0, "ready_at__lte": self.now}
        for group in (live, {"backfill__gt": 0}) if not match else (live,):
            held = self.decisions(trigger=trigger, status="held", **group, **match).order_by(
                "backfill", "ready_at", "id"
            )
            yield from (first := list(held[:2]))
            if len(first) == 2:
                yield from held.exclude(pk__in=[decision.id for decision in first])[:MOST_RELEASED]

    def next_ready_at(self, trigger: Trigger) -> datetime | None:
        delayed = self.decisions(trigger=trigger, status="held", backfill=0, ready_at__gt=self.now)
        return delayed.order_by("ready_at").values_list("ready_at", flat=True).first()

    def waiting_at(self, join: Trigger, key: str) -> list[Decision]:
        return list(self.decisions(join=join, join_key=key, status="waiting")) if self.root(join).waiting else []

    def waiting_by_deadline(self, trigger: Trigger) -> list[Decision]:
        return list(self.decisions(trigger=trigger, status="waiting", until__isnull=False).order_by("until")[:500])

    def flush(self) -> None:
        # Updates go first: a superseded input has to make way before its successor is inserted.
        while self._changed:
            model, changed = self._changed.popitem()
            bulk.update(list(changed.values()), model.STATE)
        while self._new:
            _, rows = self._new.popitem()
            bulk.insert(rows)
            for row in rows:
                row._state.adding = False

    def write(self) -> None:
        self.flush()
        for trigger in self.triggers.values():
            trigger.due_at = trigger.soonest_duty()
        bulk.update(list(self.triggers.values()), Trigger.STATE)
        bulk.update(list(self.jobs.values()), Job.STATE)
        if self.grown_bytes and settings.HUB_LEDGER_MAX_BYTES:
            Meter.add(Meter.LEDGER_BYTES, self.grown_bytes)
