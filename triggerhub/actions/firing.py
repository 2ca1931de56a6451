"""Starting work by hand."""

from typing import Any, Self

from pydantic import model_validator

from triggerhub.engine import intake
from triggerhub.engine.admission import gate
from triggerhub.engine.runs import completion
from triggerhub.engine.scope import unit_of_work
from triggerhub.engine.store.locks import restartable
from triggerhub.engine.store.subscriptions import subscribers, topics_of
from triggerhub.jobs.run import Cause, Outcome, Outputs
from triggerhub.models import Decision, Execution, Job, Trigger, clock
from triggerhub.triggers import TYPES
from triggerhub.triggers.upstream import FinalStatus
from triggerhub.values.errors import Conflict, suggest
from triggerhub.values.events import EVENT_OF_STATUS, Event, EventId, fingerprint_of
from triggerhub.values.names import Address
from triggerhub.values.roles import OPERATOR, Access
from triggerhub.values.settings import Misplaced, Settings
from triggerhub.values.statuses import DecisionStatus, Reason, Status
from triggerhub.values.tracing import NO_TRACE, Trace

OTHER_NAMES = {"schedule": ("cron", "interval"), "request": ("webhook",)}


class Run(Settings):
    arguments: dict[str, Any] = {}
    """Values for the job's parameters."""
    event_id: EventId | None = None
    """Makes the request safe to repeat."""


class Fire(Run):
    payload: Any = None
    """Filtered and mapped like an event's. For a schedule it defaults to that of a slot at this moment."""
    source_kind: str | None = None
    """Replay an event of this kind. It must match the trigger's type, and needs an event_id."""
    dry_run: bool = False
    """List each check and write nothing."""
    force: bool = False
    """Pass a cooldown, delay or window; never a limit."""

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        known = [*TYPES, *OTHER_NAMES]
        if self.source_kind is not None and self.source_kind not in known:
            raise Misplaced(
                "source_kind", f"unknown kind {self.source_kind[:50]!r}{suggest(self.source_kind[:50], known)}"
            )
        return self


class Report(Run):
    status: FinalStatus = "success"
    """How the run ended."""
    outputs: Outputs = {}
    """What it produced, for downstream triggers."""
    message: Cause = ""
    """The cause of a failure."""


def fire(access: Access, trigger: Trigger, request: Fire, from_text: bool = False, trace: Trace = NO_TRACE) -> Decision:
    return intake.submit([fire_event(access, trigger, request, from_text, trace)])[0]


def dry_run(access: Access, trigger: Trigger, request: Fire, from_text: bool = False) -> dict[str, Any]:
    return intake.dry_run(fire_event(access, trigger, request, from_text))


def fire_event(
    access: Access, trigger: Trigger, request: Fire, from_text: bool = False, trace: Trace = NO_TRACE
) -> Event:
    access.require(OPERATOR, trigger.namespace)
    if request.arguments or request.dry_run or (request.payload and trigger.settings.children):
        # These reach the job past the trigger's mapping, and the job may be in another namespace.
        job = Address.of((trigger.root or trigger).settings.job or "", trigger.namespace)
        access.require(OPERATOR, job.namespace)
    kind, settings = request.source_kind or "manual", trigger.settings
    event = _event(
        access, trigger.type if trigger.type in OTHER_NAMES.get(kind, ()) else kind, request, request.payload
    )
    event.trigger_id, event.from_text, event.force = trigger.pk, from_text, request.force
    if request.source_kind == "manual" != trigger.type:
        event.verdict = Reason.SOURCE_MISMATCH, f"A trigger of type {trigger.type} takes no event of kind manual."
    elif request.source_kind and not request.event_id and event.kind == trigger.type:
        event.verdict = Reason.MISSING_EVENT_ID, "An event that is replayed with source_kind needs an event_id."
    event = settings.fired_by_hand(event, trigger.namespace, clock.now, trigger.last_success_slot)
    event.details |= trace
    return event


def run(access: Access, job: Job, request: Run, from_text: bool = False, trace: Trace = NO_TRACE) -> Decision:
    return intake.submit([run_event(access, job, request, from_text, trace)])[0]


def run_event(access: Access, job: Job, request: Run, from_text: bool = False, trace: Trace = NO_TRACE) -> Event:
    access.require(OPERATOR, job.namespace)
    if not job.settings.startable:
        raise Conflict(f"Job '{job}' is external: its own system runs it, and reports each run.")
    event = _event(access, "manual", request)
    event.job_id, event.from_text, event.details = job.pk, from_text, dict(trace)
    return event


@restartable
def report(access: Access, job: Job, request: Report, trace: Trace = NO_TRACE) -> Decision:
    access.require(OPERATOR, job.namespace)
    if job.settings.startable:
        raise Conflict(f"Only an external job takes reports; '{job}' is of kind {job.kind}.")
    event = _event(access, "report", request)
    event.details |= trace
    event.job_id, event.fingerprint = job.pk, fingerprint_of(request.arguments, request.status, request.outputs)
    outcome = Outcome(Status(request.status), request.outputs, request.message, conclusive=True)
    with unit_of_work() as unit:
        topics = topics_of(EVENT_OF_STATUS[request.status], job.address)
        unit.lock(subscribers(unit, topics), [job.pk])  # Locking them together avoids a restart.
        gate.prepare(unit, [event])
        decision = gate.decide(unit, event)
        if decision.status == DecisionStatus.QUEUED:
            unit.flush()
            execution = Execution.objects.find(str(decision.execution_id))
            execution.attempts, execution.started_at = 1, unit.now
            completion.end_attempt(unit, execution, outcome)
    return decision


def _event(access: Access, kind: str, request: Run, payload: Any = None) -> Event:
    return Event(
        kind,
        id=request.event_id,
        payload=payload,
        arguments=request.arguments,
        fingerprint=fingerprint_of(payload, request.arguments) if request.event_id else "",
        direct=True,
        actor=access.name,
    )
