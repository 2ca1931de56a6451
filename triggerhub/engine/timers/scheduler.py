"""The scheduler handles whatever is due, found by one indexed column. Any number of schedulers may run."""

import time
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db.models import Q

from triggerhub.engine.admission import gate, owed_slots
from triggerhub.engine.scope import unit_of_work
from triggerhub.engine.store import notices
from triggerhub.engine.store.locks import restartable
from triggerhub.engine.store.transactions import allow_pauses, together_or_singly
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.engine.timers import long_runs, lost_leases, overdue, polls
from triggerhub.engine.timers.clock_steps import ClockWatch
from triggerhub.models import Trigger, clock
from triggerhub.models.prepared import Prepared
from triggerhub.models.trigger import DEADLINES
from triggerhub.triggers.timing import Due

LONGEST_SLEEP = 0.25
BATCH = 500
BATCH_SECONDS = 0.25
MOST_SLOTS = 200  # The most slots that one trigger catches up on in one pass.
DOWNTIME = timedelta(seconds=3)  # A longer gap between two passes means that the scheduler or the database was down.
ON_TIME = timedelta(seconds=1)
SWEEP_EVERY, SLOW_SWEEP_EVERY = timedelta(seconds=1), timedelta(seconds=30)
POSTPONEMENT = timedelta(minutes=1)


class Scheduler:
    def __init__(self, only: Q | None = None, most_slots: int = MOST_SLOTS) -> None:
        self._most_slots = most_slots
        self._triggers = Trigger.objects.filter(only or Q(), due_at__isnull=False).order_by("due_at")
        self._soonest = Prepared(self._triggers.values_list("due_at")[:1])
        self._sweeps = only is None
        self._last_pass: datetime | None = None
        self._last_sweep: datetime | None = None
        self._last_slow_sweep: datetime | None = None
        self._clock = ClockWatch()

    def tick(self) -> float:
        """Make one pass, and return the seconds until the next."""
        soonest = next((at for (at,) in self._soonest()), None)
        now = clock.now()
        last_seen = self._clock.check(now)
        if self._last_pass is None or abs(now - self._last_pass) > DOWNTIME:
            self._awake_since = now
            if last_seen and last_seen < now:
                overdue.extend_by_downtime(last_seen, now)
        self._last_pass = now
        if self._sweeps:
            self._sweep(now)
        if soonest is None or soonest > now:
            return min(LONGEST_SLEEP, (soonest - now).total_seconds()) if soonest else LONGEST_SLEEP
        return self._attend_due(now)

    def _sweep(self, now: datetime) -> None:
        if self._last_sweep is None or abs(now - self._last_sweep) >= SWEEP_EVERY:
            self._last_sweep = now
            lost_leases.end_lost(now, self._awake_since)
            overdue.mark_jobs(now)
        if self._last_slow_sweep is None or abs(now - self._last_slow_sweep) >= SLOW_SWEEP_EVERY:
            self._last_slow_sweep = now
            long_runs.mark_overdue(now)

    def _attend_due(self, now: datetime) -> float:
        started = time.monotonic()
        due = list(self._triggers.filter(due_at__lte=now).values_list("pk", flat=True)[:BATCH])
        together_or_singly(self._attend_all, due, _postpone)
        # The time spent here is no downtime, but a jump of the clock meanwhile is.
        self._last_pass = min(clock.now(), now + timedelta(seconds=time.monotonic() - started))
        return 0

    def _attend_all(self, trigger_ids: Sequence[int]) -> list[None]:
        with unit_of_work() as unit:
            allow_pauses(1.5)
            unit.lock(trigger_ids)
            deadline = time.monotonic() + BATCH_SECONDS
            for trigger_id in trigger_ids:
                if trigger_id in unit.triggers:
                    _attend(unit, unit.triggers[trigger_id], self._awake_since - ON_TIME, self._most_slots)
                if time.monotonic() > deadline:
                    break
        return []


def _attend(unit: UnitOfWork, trigger: Trigger, awake_since: datetime, most_slots: int) -> None:
    gate.catch_up(unit, trigger)
    if trigger.settings.unreadable:
        _put_off_deadlines(unit, trigger)
        return
    if trigger.next_check_at and trigger.next_check_at <= unit.now:
        root = unit.root(trigger)
        has_room = not unit.ledger_full(root.job_id) or unit.jobs[root.job_id].settings.urgent
        step = trigger.settings.fall_due(
            Due(
                trigger.pk,
                trigger.timer,
                unit.now,
                awake_since,
                most_slots,
                has_room,
                root.held,
                root.last_success_slot,
            )
        )
        owed_slots.refuse_repeats(unit, trigger, step.events)
        for event in step.events:
            gate.decide(unit, event)
        trigger.timer = step.timer
        if step.starts_poll:
            polls.request(unit, trigger)
    if trigger.overdue_at and trigger.overdue_at <= unit.now:
        notices.about_trigger(unit, "trigger.overdue", trigger, overdue.mark(trigger))


@restartable
def _postpone(trigger_id: int, error: Exception) -> None:
    """Put off a trigger whose turn raised an error, so that it does not hold up the others."""
    with unit_of_work() as unit:
        trigger = unit.trigger(trigger_id)
        _put_off_deadlines(unit, trigger)
        cause = f"The scheduler could not attend to it: {error}"
        notices.trigger_broke(unit, trigger, cause, quietly=trigger.error == cause)


def _put_off_deadlines(unit: UnitOfWork, trigger: Trigger) -> None:
    for deadline in DEADLINES:
        if at := getattr(trigger, deadline):
            setattr(trigger, deadline, max(at, unit.now + POSTPONEMENT))
