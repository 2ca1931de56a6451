"""Handles a clock that is set back, by moving timers back with it."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import batched

from django.db.models import Max, Q

from triggerhub.engine.admission import arming, holding, keys, pacing
from triggerhub.engine.runs.claims import LEASE
from triggerhub.engine.scope import unit_of_work
from triggerhub.engine.store import notices
from triggerhub.engine.store.locks import restartable
from triggerhub.engine.store.transactions import allow_pauses, writing
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.engine.store.verdict import skipped
from triggerhub.models import ClockCheck, Decision, Execution, Job, Poll, Pool, Process, Trigger
from triggerhub.values.brief import count
from triggerhub.values.durations import roughly
from triggerhub.values.ids import CLOCK_STEP
from triggerhub.values.statuses import IN_PROGRESS, Reason, Status

logger = logging.getLogger(__name__)
CHECK_EVERY = timedelta(seconds=10)


class ClockWatch:
    def __init__(self) -> None:
        self._checked_at: datetime | None = None

    def check(self, now: datetime) -> datetime | None:
        """Call before each pass, so that a forward jump is recorded before any timer is set from it.

        Returns when any scheduler last checked, or None if this call was too soon to check.
        """
        if self._checked_at and abs(now - self._checked_at) < CHECK_EVERY:
            return None
        with writing():
            last_seen = (ClockCheck.objects.select_for_update().first() or ClockCheck(seen_at=now)).seen_at
            ClockCheck.put(seen_at=max(now, last_seen))
        if last_seen - now > CLOCK_STEP:
            logger.warning("The clock has been set back by %s; timers follow it.", roughly(last_seen - now))
            _rewind(now)
            with writing():  # Last, so that if this scheduler dies while rewinding, the next one does it again.
                ClockCheck.put(seen_at=now)
        self._checked_at = now
        return last_seen


def _rewind(now: datetime) -> None:
    _rewind_runs(now)
    ahead = Q(due_at__gt=now) | Q(cooldown_until__gt=now) | Q(last_evaluation_at__gt=now) | Q(last_success_at__gt=now)
    for ids in batched(Trigger.objects.filter(ahead).values_list("pk", flat=True), 200, strict=False):
        _rewind_owners(ids, ())
    for ids in batched(Job.objects.filter(last_success_at__gt=now).values_list("pk", flat=True), 200, strict=False):
        _rewind_owners((), ids)


@restartable
def _rewind_runs(now: datetime) -> None:
    with writing():
        Execution.objects.filter(run_at__gt=now).update(run_at=now)
        Execution.objects.filter(lease_until__gt=now + LEASE).update(lease_until=now + LEASE)
        Execution.objects.filter(status__in=IN_PROGRESS, attempt_started_at__gt=now).update(attempt_started_at=now)
        Poll.objects.filter(claimable_at__gt=now + LEASE).update(claimable_at=now + LEASE)
        for pool in Pool.objects.order_by("pk").select_for_update(no_key=True):
            pool.starts = [[min(at, now.timestamp()), starts] for at, starts in pool.starts]
            pool.save(update_fields=["starts"])
        Process.objects.filter(seen_at__gt=now).update(seen_at=now)


@restartable
def _rewind_owners(trigger_ids: Sequence[int], job_ids: Sequence[int]) -> None:
    with unit_of_work() as unit:
        allow_pauses(30)
        unit.lock(trigger_ids, job_ids)
        triggers = [unit.triggers[id] for id in trigger_ids if id in unit.triggers]
        owners: list[Trigger | Job] = [*triggers, *unit.jobs.values()]
        for owner in owners:
            if owner.last_success_at and owner.last_success_at > unit.now:
                owner.last_success_at = unit.now
                arming.expect(unit, owner)
        for trigger in triggers:
            if not trigger.settings.unreadable:
                _rewind_held(unit, trigger)
                _rewind_trigger(unit, trigger)


def _rewind_held(unit: UnitOfWork, trigger: Trigger) -> None:
    for decision in unit.held(trigger, created_at__gt=unit.now) if trigger.held else ():
        if decision.slot and decision.slot > unit.now and not decision.backfill:
            unit.rule(decision, skipped(Reason.DISCARDED, "The clock was ahead. The slot runs when its time comes."))
        else:
            decision.ready_at -= decision.created_at - unit.now
            unit.touch(decision)


def _rewind_trigger(unit: UnitOfWork, trigger: Trigger) -> None:
    now = unit.now
    if trigger.next_check_at and trigger.next_check_at > now:
        trigger.timer = trigger.settings.rewound(trigger.timer, now, trigger.pk)
    if trigger.cooldown_until:
        trigger.cooldown_until = min(
            trigger.cooldown_until, now + pacing.cooldown_after(trigger, trigger, bool(trigger.failures))
        )
    if trigger.settings.per:
        keys.rewind(unit, trigger)
    if trigger.last_success_slot and trigger.last_success_slot > now:
        succeeded = Execution.objects.filter(trigger=trigger, status=Status.SUCCESS, slot__lte=now)
        trigger.last_success_slot = succeeded.aggregate(last=Max("slot"))["last"]
    holding.release(unit, trigger)
    if trigger.last_evaluation_at and trigger.last_evaluation_at > now:
        trigger.last_evaluation_at = now
        unit.flush()
        if early := Decision.objects.of(trigger).run_slots().filter(slot__gt=now).count():
            message = (
                f"Trigger {trigger.name} ran {count(early, 'slot')} early, while the clock was ahead. "
                "No slot runs twice by itself; once its time has come, a backfill with `rerun` repeats it."
            )
            notices.about_trigger(unit, "trigger.missed", trigger, message, count=early)
