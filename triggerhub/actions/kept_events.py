"""Events that a paused trigger refused and kept, because nobody would send them again."""

from datetime import datetime
from uuid import NIL, UUID

from django.db.models import Value
from django.db.models.functions import Replace

from triggerhub.actions.triggers import arrived_by, operating
from triggerhub.engine.admission import gate, kept
from triggerhub.engine.store.locks import restartable
from triggerhub.engine.store.transactions import allow_pauses
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.engine.store.verdict import BUSY
from triggerhub.models import Decision, Trigger
from triggerhub.values.brief import count
from triggerhub.values.errors import Conflict
from triggerhub.values.events import Event, Sender
from triggerhub.values.roles import Access
from triggerhub.values.statuses import DecisionStatus, Reason

BATCH = 1000


def run(access: Access, trigger: Trigger, seen: datetime | None = None) -> str:
    """Send the kept events through the gate again, oldest first. Returns a sentence on the result."""
    decisions, after = [], NIL
    while batch := _run_batch(access, trigger, after, seen):
        decisions += [decision for _, decision in batch]
        after = batch[-1][0]
        if len(batch) < BATCH:
            break
    if not decisions:
        raise Conflict(f"Trigger '{trigger}' keeps no events from a pause.")
    causes = [decision.message for decision in decisions if _stays(decision)]
    repeats = sum(decision.reason == Reason.REPLAY for decision in decisions)
    accepted = len(decisions) - repeats - len(causes)
    return " ".join(
        [
            f"Accepted {count(accepted, 'kept event')}.",
            *([f"{repeats} had been accepted already."] if repeats else []),
            *([f"{len(causes)} could not run, and are still kept: {causes[0]}"] if causes else []),
        ]
    )


@restartable
def _run_batch(access: Access, trigger: Trigger, after: UUID, seen: datetime | None) -> list[tuple[UUID, Decision]]:
    with operating(access, "run kept", trigger) as (unit, trigger):
        allow_pauses(30)
        if not all(node.enabled for node in unit.lineage(trigger)):
            raise Conflict(f"Trigger '{trigger}' is paused; resume it first.")
        batch = list(Decision.objects.kept_by(trigger).filter(pk__gt=after, **arrived_by(seen)).order_by("pk")[:BATCH])
        unit.lock(old.origin_id for old in batch)
        events = [_event(unit, old) for old in batch]
        gate.prepare(unit, events)
        results = [(old, _decide(unit, event)) for old, event in zip(batch, events, strict=True)]
        for old, new in results:
            if not _stays(new):
                old.kept, old.details["run_by"] = False, access.name
                old.message = old.message.replace(kept.NOTE, kept.closing_note(f"run later by {access.name}"))
                unit.touch(old)
        return [(old.id, new) for old, new in results]


def _decide(unit: UnitOfWork, event: Event) -> Decision:
    """Decide a kept event, unless its input is paused, there is no room for it, or a busy trigger would skip it.

    Then it stays kept, because a skip would consume its id without running it.
    """
    if case := gate.open_case(unit, event):
        verdict, _ = gate.judge(unit, case)
        if verdict.reason == Reason.DISABLED and verdict.status == DecisionStatus.REFUSED:
            return gate.refusal(verdict.reason, verdict.message.removesuffix(f" {kept.REPEAT}"))
        if verdict.reason in gate.NO_ROOM or (verdict.status == DecisionStatus.SKIPPED and verdict.reason in BUSY):
            return gate.refusal(verdict.reason, verdict.message)
    return gate.decide(unit, event)


def _stays(decision: Decision) -> bool:
    return decision.status == DecisionStatus.REFUSED and decision.reason != Reason.REPLAY


def _event(unit: UnitOfWork, old: Decision) -> Event:
    """Rebuild a kept event. Its id will be consumed, so that it does not run again if its sender repeats it."""
    details = dict(old.details)
    event = Event(
        old.kind,
        old.origin_id or old.trigger_id,
        id=old.event_id,
        sender=Sender.SERVICE,
        arguments=old.arguments,
        mapped=True,
        items=old.items,
        input=details.pop("input", ""),
        caused_by=old.caused_by_id,
        depth=old.depth,
        marks=old.marks,
        details=details,
    )
    if leaf := unit.triggers.get(event.trigger_id or 0):
        known = {*unit.jobs[leaf.job_id].settings.parameters, *leaf.settings.supplied()}
        for name in old.arguments.keys() - known:
            event.verdict = Reason.INVALID_ARGUMENT, f"The job no longer has the parameter '{name}'."
    return event


@restartable
def discard(access: Access, trigger: Trigger, seen: datetime | None = None) -> int:
    """Discard the kept events and return their number. They stay in the ledger as refused."""
    with operating(access, "discard kept", trigger) as (_, trigger):
        message = Replace("message", Value(kept.NOTE), Value(kept.closing_note(f"discarded by {access.name}")))
        return Decision.objects.kept_by(trigger).filter(**arrived_by(seen)).update(kept=False, message=message)
