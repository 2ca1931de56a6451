"""The unit of work on the database. Changes are collected, and written with one statement for each table."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import models

from triggerhub.engine.store import locks
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.models import Decision, Execution, LedgerSize, Trigger, bulk, clock
from triggerhub.models.prepared import Param, prepared


@prepared
def _triggers() -> models.QuerySet[Trigger]:
    return Trigger.objects.filter(pk__among=Param("ids"))


@prepared
def _executions() -> models.QuerySet[Execution]:
    return Execution.objects.filter(pk__among=Param("ids")).select_for_update()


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
        for trigger in self.triggers.values():
            trigger.due_at = trigger.soonest_deadline()
        bulk.save(list(self.triggers.values()))
        bulk.save(list(self.jobs.values()))
        if self.grown_bytes and settings.HUB_LEDGER_MAX_BYTES:
            LedgerSize.add(self.grown_bytes)
