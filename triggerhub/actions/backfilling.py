"""Running a schedule's slots over a range of the past."""

from datetime import date, datetime, time, timedelta
from itertools import islice, takewhile
from typing import Annotated, Any, Literal, NamedTuple
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field

from triggerhub.actions import redriving, reruns
from triggerhub.actions.executions import request_stop
from triggerhub.actions.triggers import drop_held, operating
from triggerhub.engine import intake
from triggerhub.engine.admission import gate, holding
from triggerhub.engine.runs.backfills import count_result
from triggerhub.engine.runs.completion import Result, lock_executions
from triggerhub.engine.store.locks import restartable
from triggerhub.engine.store.transactions import allow_pauses
from triggerhub.jobs.run import Outcome
from triggerhub.ledger import chains
from triggerhub.ledger.run_slots import already_run
from triggerhub.models import Backfill, Decision, Execution, Trigger, clock
from triggerhub.triggers.schedule import TICK, Schedule
from triggerhub.values.clock import first_instant, rfc3339
from triggerhub.values.data import or_just_one
from triggerhub.values.errors import Conflict, Invalid, NotFound
from triggerhub.values.events import Event, Sender
from triggerhub.values.roles import OPERATOR, Access
from triggerhub.values.settings import Settings
from triggerhub.values.statuses import DecisionStatus, Status

MOST_SLOTS, PREVIEWED = 10_000, 8
RUN = (DecisionStatus.QUEUED, DecisionStatus.HELD)


def _read_moment(value: Any) -> date | datetime:
    try:
        moment = datetime.fromisoformat(str(value).strip())
        if 1970 <= moment.year <= 9000:
            return moment.date() if len(str(value).strip()) <= 10 else moment
    except ValueError:
        pass
    raise ValueError("must be a date or a time since 1970, such as 2027-01-31 or 2027-01-31T06:00")


Moment = Annotated[Any, BeforeValidator(_read_moment, json_schema_input_type=str)]


Gap = Literal["failed", "missing"]


class BackfillRequest(Settings):
    start: Moment
    """The first day or time, included. Without an offset it is in the trigger's zone."""
    end: Moment
    """The last day or time, included."""
    concurrency: int = Field(1, ge=1, le=100)
    """How many slots run at once."""
    rerun: bool = False
    """Also run the slots that have run before."""
    only: Annotated[list[Gap], or_just_one(Gap)] = []
    """The slots whose chain has `failed`, those that are `missing`, or both. Left out, the missing ones."""
    dry_run: bool = False
    """Only show which slots would run."""


class Plan(NamedTuple):
    slots: list[datetime]
    already_run: list[datetime]

    def dump(self) -> dict[str, Any]:
        return {"total": len(self.slots)} | {key: list(map(rfc3339, slots)) for key, slots in self._asdict().items()}


def plan(access: Access, trigger: Trigger, request: BackfillRequest) -> Plan:
    access.require(OPERATOR, trigger.namespace)
    schedule = trigger.settings
    if not isinstance(schedule, Schedule) or trigger.parent_id:
        raise Conflict("Only a cron or interval trigger with a job of its own can be backfilled.")
    zone = ZoneInfo(schedule.timezone)
    start, end = _instant(request.start, zone), _instant(request.end, zone, end_of_day=True)
    if request.rerun and request.only:
        raise Invalid({"only": "cannot go with rerun, which takes every slot"})
    if end < start:
        raise Invalid({"end": "is before the start"})
    last = min(end, clock.now(), trigger.next_slot - TICK if trigger.next_slot else end)
    first = schedule.slot_after(start - TICK, trigger.slot_anchor)
    slots = list(islice(takewhile(lambda slot: slot <= last, schedule.slots_from(first)), MOST_SLOTS + 1))
    if len(slots) > MOST_SLOTS:
        raise Invalid({"end": f"the range holds more than {MOST_SLOTS:,} slots; backfill it in parts"})
    return _chosen(trigger, schedule, slots, request)


def _runs_of(trigger: Trigger, slots: list[datetime]) -> dict[datetime, Execution]:
    """The latest execution of each of these slots that the ledger has one for."""
    if not slots:
        return {}
    rows = Decision.objects.run_slots().filter(trigger=trigger, slot__range=(slots[0], slots[-1])).order_by("id")
    latest = dict(rows.values_list("slot", "execution_id"))
    runs = {run.id: run for run in chains.executions(map(latest.get, slots))}
    return {slot: runs[id] for slot in slots if (id := latest.get(slot)) in runs}


def _chosen(trigger: Trigger, schedule: Schedule, slots: list[datetime], request: BackfillRequest) -> Plan:
    taken, only = already_run(trigger, schedule, slots), request.only or ["missing"]
    runs = _runs_of(trigger, slots) if "failed" in only else {}
    states = chains.states_of(runs.values())
    wanted = {slot for slot, run in runs.items() if states[run.id] == "failed"}
    wanted |= set(slots) - taken if "missing" in only else set()
    return Plan([slot for slot in slots if request.rerun or slot in wanted], sorted(taken))


def preview(trigger: Trigger, slots: list[datetime]) -> list[dict[str, Any]]:
    """The first few slots and the last, in the schedule's zone, each with its arguments or why it would not run."""
    schedule, found = trigger.settings, []
    assert isinstance(schedule, Schedule)
    for slot in slots[:PREVIEWED] + slots[PREVIEWED:][-1:]:
        answer = intake.dry_run(_event(trigger, schedule, slot, concurrency=1))
        runs = answer["status"] in RUN
        found.append(
            {
                "slot": in_schedule_zone(trigger, slot),
                "arguments": trigger.job.settings.complete_arguments(answer["arguments"])
                if runs and answer.get("items") != 0
                else {},
                "objection": None if runs else answer["message"],
            }
        )
    return found


def in_schedule_zone(trigger: Trigger, slot: datetime) -> str:
    """The slot in the schedule's zone, because in UTC it could show a different date."""
    assert isinstance(trigger.settings, Schedule)
    return rfc3339(slot.astimezone(ZoneInfo(trigger.settings.timezone)))


def _event(trigger: Trigger, schedule: Schedule, slot: datetime, concurrency: int) -> Event:
    event = schedule.slot_event(trigger.pk, slot, last_success=schedule.slot_before(slot, slot))
    event.sender, event.max_parallel = Sender.HUB, concurrency
    return event


@restartable
def start(access: Access, trigger: Trigger, request: BackfillRequest) -> Backfill:
    planned, schedule = plan(access, trigger, request), trigger.settings
    assert isinstance(schedule, Schedule)
    # Working out payloads takes longer than deciding, so it is done before anything is locked.
    events = {slot: _event(trigger, schedule, slot, request.concurrency) for slot in planned.slots}
    zone = ZoneInfo(schedule.timezone)
    period = {"start": _instant(request.start, zone), "end": _instant(request.end, zone, end_of_day=True)}
    with operating(access, "backfill", trigger, start=str(request.start), end=str(request.end)) as (unit, trigger):
        allow_pauses(60)
        every_slot = sorted({*planned.slots, *planned.already_run})  # Another backfill may have taken some since.
        slots = [slot for slot in _chosen(trigger, schedule, every_slot, request).slots if slot in events]
        earlier = reruns.plan([run for run in _runs_of(trigger, slots).values() if run.finished])
        if not trigger.enabled:
            raise Conflict(f"Trigger '{trigger}' is paused.")
        if request.rerun and any(other.status == "running" for other in trigger.backfills.filter(**period)):
            raise Conflict("A backfill of this range is running already.")
        backfill = Backfill.objects.create(
            trigger=trigger,
            **period,
            concurrency=request.concurrency,
            total=len(slots),
            actor=access.name,
            created_at=unit.now,
        )
        skipped = 0
        for slot in slots:
            events[slot].backfill_id = backfill.pk
            decision = gate.decide(unit, events[slot])
            if decision.status == DecisionStatus.REFUSED:
                raise Conflict(f"The slot at {slot} would be refused: {decision.message}")
            skipped += decision.status == DecisionStatus.SKIPPED
        redriving.prepare_joins(unit, access, earlier, backfill.pk)
        count_result(backfill.pk, "skipped", skipped)
        holding.release(unit, trigger)
    backfill.refresh_from_db()
    return backfill


@restartable
def cancel(access: Access, trigger: Trigger, backfill_id: int) -> Backfill:
    """Drop the slots that are held, and stop those that are queued. Slots that have started run to their end."""
    backfill = trigger.backfills.filter(pk=backfill_id).first()
    if backfill is None:
        raise NotFound(f"Trigger '{trigger}' has no backfill {backfill_id}.")
    with operating(access, "cancel backfill", trigger) as (unit, trigger):
        queued = Execution.objects.filter(trigger=trigger, status=Status.QUEUED, backfill=backfill)
        locked = lock_executions(unit, [Result(execution, Outcome(Status.STOPPED)) for execution in queued])
        # They are locked now, so no worker can claim them between this check and the stop.
        unstarted = [execution for execution in locked.values() if not execution.attempts]
        dropped = unit.held(trigger, backfill=backfill.pk)
        reruns.withdraw(unit, backfill.pk, [*(row.arguments for row in dropped), *(run.arguments for run in unstarted)])
        drop_held(unit, access, trigger, backfill=backfill.pk)
        for execution in unstarted:
            request_stop(unit, execution, access)
        count_result(backfill.pk, Status.STOPPED, -len(unstarted))
        count_result(backfill.pk, "cancelled", len(unstarted))
    backfill.refresh_from_db()
    return backfill


def _instant(moment: date | datetime, zone: ZoneInfo, end_of_day: bool = False) -> datetime:
    if isinstance(moment, datetime):
        return moment.astimezone(ZoneInfo("UTC")) if moment.tzinfo else first_instant(moment, zone)
    return first_instant(datetime.combine(moment + timedelta(end_of_day), time(0)), zone) - TICK * end_of_day
