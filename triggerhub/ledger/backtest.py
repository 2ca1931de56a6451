"""What an edit would have changed: a trigger's stored events, played through its settings before and after."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice, takewhile
from statistics import median
from typing import Any

from triggerhub.config.calendars import with_calendars
from triggerhub.config.compatibility import check_fit
from triggerhub.config.references import Directory
from triggerhub.engine.admission.gate import BAD_CONTENT
from triggerhub.engine.simulation import ResultOf, Simulation
from triggerhub.jobs.run import Outcome
from triggerhub.ledger.records import Record
from triggerhub.models import Calendar, Decision, Execution, Job, Trigger, clock
from triggerhub.triggers import TriggerSettings
from triggerhub.triggers.schedule import TICK, Schedule
from triggerhub.values.errors import Conflict
from triggerhub.values.events import Event, Sender
from triggerhub.values.roles import HUB
from triggerhub.values.statuses import DecisionStatus, Reason, Status

MOST_EVENTS = 10_000
MOST_SHOWN = 50
PERIOD = timedelta(days=7)
UNREPLAYABLE = (
    *(Reason.REPLAY, Reason.REPLAY_CONFLICT, Reason.DISABLED, Reason.FILTERED, Reason.MISSED, Reason.LOOP),
    Reason.EXISTING,
    *(Reason.BACKLOG_FULL, Reason.SOURCE_MISMATCH, Reason.MISSING_EVENT_ID, Reason.PAYLOAD_TOO_LARGE),
    *(Reason.CONTENT_TYPE, *BAD_CONTENT),
)
READS_PAYLOAD = {
    "when",
    "map",
    "for_each",
    "payload",
    "events",
    "event_id",
    "upstreams",
    "thresholds",
    "columns",
    "source",
    "auth",
}


class Firing(Record):
    event_id: str
    at: datetime
    before: str
    """What became of the event under the present settings."""
    after: str
    delay_seconds: float | None = None


class Backtest(Record):
    trigger: str
    since: datetime
    events: int
    firings_before: int
    firings_after: int
    gained: int
    lost: int
    delayed: int
    earlier: int
    examples: dict[str, list[Firing]]
    """The first of the gained, lost, delayed and earlier firings."""
    unknown: list[str]
    """What it cannot know."""

    @property
    def sentence(self) -> str:
        moved = f"{self.gained} gained, {self.lost} lost, {self.delayed} delayed, {self.earlier} earlier"
        firings = f"{self.firings_before} firings become {self.firings_after}"
        return f"Since {self.since:%Y-%m-%d %H:%M} UTC: {firings} ({moved})."


def backtest(trigger: Trigger, edited: TriggerSettings, job: Job, period: timedelta = PERIOD) -> Backtest:
    """`job` is the one that the edited trigger starts. Writes nothing."""
    if trigger.parent_id:
        raise Conflict(f"'{trigger}' is part of a composite; backtest that.")
    check_fit(edited, job.settings)
    edited = with_calendars(edited, trigger.namespace, Directory(Calendar, HUB))
    now = clock.now()
    recent = Decision.objects.filter(trigger=trigger, backfill=0).exclude(kind="import").order_by("-id")
    stored = list(takewhile(lambda decision: decision.created_at >= now - period, recent[:MOST_EVENTS]))[::-1]
    since = stored[0].created_at if len(stored) == MOST_EVENTS else max(now - period, trigger.created_at)
    for settings in (trigger.settings, edited):
        since = _bounded(settings, since, now)
    stored = [decision for decision in stored if decision.created_at >= since]
    result_of = _past_results(stored)
    before = _play(trigger, trigger.settings, trigger.job, stored, result_of, since, now)
    after = _play(trigger, edited, job, stored, result_of, since, now)
    unknown = list(_unknown(trigger, edited, stored))
    other_parameters = job.settings.parameters != trigger.job.settings.parameters
    if untested := [key for key in before if other_parameters and key in after and _lacks_argument(after[key])]:
        unknown.insert(
            0, f"{len(untested)} events were stored without an argument that '{job}' needs, and are left out."
        )
        for key in untested:
            del before[key], after[key]
    changes: dict[str, list[Firing]] = {"gained": [], "lost": [], "delayed": [], "earlier": []}
    for key in sorted(before.keys() | after.keys()):
        if change := _compare(key, before.get(key), after.get(key)):
            changes[change[0]].append(change[1])
    return Backtest(
        trigger=str(trigger),
        since=since,
        events=len(before),
        firings_before=sum(decision.status == DecisionStatus.QUEUED for decision in before.values()),
        firings_after=sum(decision.status == DecisionStatus.QUEUED for decision in after.values()),
        **{name: len(firings) for name, firings in changes.items()},
        examples={name: firings[:MOST_SHOWN] for name, firings in changes.items()},
        unknown=unknown,
    )


def _bounded(settings: TriggerSettings, since: datetime, now: datetime) -> datetime:
    """Move the start forward until no schedule has too many slots."""
    for _, node in settings.tree(""):
        while (
            isinstance(node, Schedule)
            and node.count_slots(node.slot_after(since, since), now, MOST_EVENTS) >= MOST_EVENTS
        ):
            since += (now - since) / 2
    return since


def _past_results(stored: list[Decision]) -> ResultOf:
    ran = Execution.objects.filter(
        pk__among=[decision.execution_id for decision in stored if decision.status == DecisionStatus.QUEUED]
    )
    rows = ran.exclude(finished_at=None).values_list("event_id", "status", "created_at", "finished_at")
    known: dict[str, tuple[Any, timedelta]] = {
        id: (status, (ended or began) - began) for id, status, began, ended in rows
    }
    usual = timedelta(seconds=median([duration.total_seconds() for _, duration in known.values()] or [0]))

    def result_of(event_id: str) -> tuple[Outcome, timedelta]:
        status, duration = known.get(event_id.removesuffix("#0"), (Status.SUCCESS, usual))
        return Outcome(Status(status), conclusive=True), max(duration, TICK)

    return result_of


def _play(
    trigger: Trigger,
    settings: TriggerSettings,
    job: Job,
    stored: list[Decision],
    result_of: ResultOf,
    since: datetime,
    now: datetime,
) -> dict[tuple[datetime, str], Decision]:
    simulation = Simulation(trigger.name, settings, job, result_of)
    events = [
        (decision.created_at, _event_of(decision, simulation.triggers[decision.trigger_name]))
        for decision in stored
        if decision.reason not in UNREPLAYABLE
        and decision.trigger_name in simulation.triggers
        and not _is_slot(decision)
    ]
    anchor = trigger.slot_anchor
    for node in simulation.triggers.values():
        if isinstance(schedule := node.settings, Schedule):
            slots = takewhile(lambda slot: slot <= now, schedule.slots_from(schedule.slot_after(since, anchor)))
            events += [(slot, schedule.slot_event(node.pk, slot, None)) for slot in islice(slots, MOST_EVENTS)]
    events.sort(key=lambda timed: timed[0])
    # Events that are still held at the end get a day to run, or they would count as lost.
    decisions = simulation.play(events, until=now + timedelta(days=1))
    return {
        (at, str(event.details.get("id", event.id))): decision
        for (at, event), decision in zip(events, decisions, strict=True)
    }


def _lacks_argument(decision: Decision) -> bool:
    return decision.reason == Reason.MISSING_ARGUMENT


def _is_slot(decision: Decision) -> bool:
    return decision.slot is not None and decision.kind != "redrive"


def _event_of(decision: Decision, trigger: Trigger) -> Event:
    settings, own_kind = trigger.settings, decision.kind == trigger.type
    by_hub = own_kind and "actor" not in decision.details and settings.endpoint(trigger.address) is None
    own_input = decision.details.get("inputs", [{"input": ""}])[-1]["input"]
    return Event(
        decision.kind,
        trigger.pk,
        id=None if decision.is_ping else decision.event_id,
        sender=Sender.HUB if by_hub else settings.outside_sender if own_kind else Sender.CALLER,
        arguments=decision.arguments,
        mapped=True,
        items=decision.items and decision.items[:1],  # One item stands for the group, and takes as long.
        input=own_input.rpartition(".")[2] if own_kind and settings.upstream_jobs() else "",
        direct=decision.kind in ("manual", "redrive"),
        force=decision.force,
        max_parallel=decision.max_parallel,
        details={"id": decision.event_id},
    )


def _compare(key: tuple[datetime, str], old: Decision | None, new: Decision | None) -> tuple[str, Firing] | None:
    before, after = (decision.counter.replace(".", ": ") if decision else "no such event" for decision in (old, new))
    firing = Firing(at=key[0], event_id=key[1], before=before, after=after)
    if old and new and before == after == DecisionStatus.QUEUED:
        firing.delay_seconds = seconds = round((new.decided_at - old.decided_at).total_seconds(), 3)
        return ("delayed" if seconds > 0 else "earlier", firing) if seconds else None
    return ("gained" if after == DecisionStatus.QUEUED else "lost", firing) if "queued" in (before, after) else None


def _unknown(trigger: Trigger, edited: TriggerSettings, stored: list[Decision]) -> Iterator[str]:
    old = {name: node.dump() for name, node in trigger.settings.tree(trigger.name)}
    for name, node in edited.tree(trigger.name):
        new = node.dump()
        if isinstance(node, Schedule):
            continue
        if old.get(name, {}).get("type") != node.type:
            yield f"No events are stored for {name} as a {node.type} trigger."
        elif keys := sorted(key for key in READS_PAYLOAD if old[name].get(key) != new.get(key)):
            yield f"Bodies are not stored, so the change to {', '.join(keys)} of {name} is not tested."
    if left_out := sum(decision.reason in UNREPLAYABLE for decision in stored):
        yield f"{left_out} events that were filtered, missed or refused for their content are left out."
    yield "What never ran is taken to succeed in the usual time. Pauses, resets and other triggers are left out."
