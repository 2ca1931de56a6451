"""The unit of work on the database. Changes are collected, and written with one statement for each table."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from functools import cached_property
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import models

from triggerhub.engine.store import locks
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.models import Decision, Execution, LedgerSize, LedgerWarning, Trigger, TriggerKey, bulk, clock
from triggerhub.models.prepared import Param, prepared


@prepared
def _triggers() -> models.QuerySet[Trigger]:
    return Trigger.objects.filter(pk__among=Param("ids"))


@prepared
def _executions() -> models.QuerySet[Execution]:
    return Execution.objects.filter(pk__among=Param("ids")).select_for_update()


@prepared
def _keys() -> models.QuerySet[TriggerKey]:
    return TriggerKey.objects.filter(pk__among=Param("ids"))


@prepared
def _soonest_keys(most: int) -> models.QuerySet[TriggerKey]:
    return TriggerKey.objects.filter(trigger=Param("trigger"), due_at__isnull=False).order_by("due_at", "id")[:most]


class DatabaseUnit(UnitOfWork):
    def __init__(self) -> None:
        super().__init__()
        self._new: dict[type[models.Model], list[models.Model]] = defaultdict(list)
        self._changed: dict[type[models.Model], dict[object, models.Model]] = defaultdict(dict)

    def lock(self, trigger_ids: Iterable[int | None] = (), job_ids: Iterable[int | None] = ()) -> None:
        triggers = {id for id in trigger_ids if id} - self.triggers.keys()
        jobs = {id for id in job_ids if id} - self.jobs.keys()
        if hasattr(self, "now") and not triggers and not jobs:
            return
        while triggers or jobs:
            triggers, jobs = self._load(triggers, jobs)
        self.now = clock.now()

    def _load(self, trigger_ids: set[int], job_ids: set[int]) -> tuple[set[int], set[int]]:
        """Load triggers and jobs. Returns the trigger ids and job ids that are still to be loaded."""
        if not self.jobs:
            self.jobs = {job.pk: job for job in locks.first(job_ids, trigger_ids)}
        elif job_ids:
            self.jobs |= {job.pk: job for job in locks.further(job_ids)}
        found = _triggers()(ids=trigger_ids) if trigger_ids else []
        self.triggers |= {trigger.pk: trigger for trigger in found if trigger.job_id in self.jobs}
        needed = {id for trigger in found for id in (trigger.pk, trigger.parent_id) if id}
        return needed - self.triggers.keys(), {trigger.job_id for trigger in found} - self.jobs.keys()

    @cached_property
    def _ledger_bytes(self) -> int:
        return LedgerSize.read()

    def ledger_full(self, job_id: int) -> bool:
        return bool(settings.HUB_LEDGER_MAX_BYTES) and LedgerSize.is_full(self._ledger_bytes + self.grown_bytes, job_id)

    def may_keep_no_more(self, trigger: Trigger) -> bool:
        return LedgerWarning.names_trigger(trigger.pk)

    def group(self, group_id: UUID) -> Execution | None:
        if group_id not in self.groups:
            self.groups |= {row.id: row for row in _executions()(ids=[group_id])}
        return super().group(group_id)

    def add(self, row: models.Model) -> None:
        self._new[type(row)].append(row)

    def touch(self, row: Decision | Execution) -> None:
        if not row._state.adding:
            self._changed[type(row)][row.pk] = row

    def decisions(self, order: tuple[str, ...] = (), most: int | None = None, **match: Any) -> list[Decision]:
        self.flush()
        return list(Decision.objects.filter(**match).order_by(*order)[:most])

    def load_keys(self, blanks: Iterable[TriggerKey]) -> None:
        if missing := {key.pk: key for key in blanks if key.pk not in self.keys}:
            self.keys |= missing | {key.pk: key for key in _keys()(ids=missing)}

    def soonest_keys(self, trigger: Trigger, most: int) -> list[TriggerKey]:
        self._write_keys(trigger)
        return [self.keys.get(key.pk, key) for key in _soonest_keys(most)(trigger=trigger.pk)]

    def wake_keys(self, trigger: Trigger) -> None:
        trigger.keys.filter(held__gt=0).update(release_at=self.now, due_at=self.now)
        for key in self.keys.values():
            if key.trigger_id == trigger.pk:
                key.release_at = self.now

    def last_cooldown(self, trigger: Trigger) -> datetime | None:
        self._write_keys(trigger)
        last: datetime | None = trigger.keys.aggregate(last=models.Max("cooldown_until"))["last"]
        return last

    def _write_keys(self, trigger: Trigger | None = None) -> None:
        new: list[TriggerKey] = []
        changed: list[TriggerKey] = []
        idle = []
        for key in self.keys.values():
            if key.trigger_id in self.triggers and (trigger is None or key.trigger_id == trigger.pk):
                stored, kept = not key._state.adding, self._schedule(key)
                key._state.adding = not kept
                if kept:
                    (changed if stored else new).append(key)
                elif stored:
                    idle.append(key.pk)
        bulk.insert(new)
        bulk.save(changed)
        if idle:
            TriggerKey.objects.filter(pk__among=idle).delete()

    def flush(self) -> None:
        # Updates go first: a superseded join input must leave the unique index before its successor is inserted.
        while self._changed:
            _, changed = self._changed.popitem()
            bulk.save(list(changed.values()))
        while self._new:
            _, rows = self._new.popitem()
            bulk.insert(rows)
            for row in rows:
                row._state.adding = False

    def write(self) -> None:
        self.flush()
        self._write_keys()
        for trigger in self.triggers.values():
            trigger.due_at = trigger.soonest_deadline()
        bulk.save(list(self.triggers.values()))
        bulk.save(list(self.jobs.values()))
        if self.grown_bytes and settings.HUB_LEDGER_MAX_BYTES:
            LedgerSize.add(self.grown_bytes)
