"""An operator's controls on executions and dead letters, and the callback that ends a wait."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from triggerhub.engine.admission import gate
from triggerhub.engine.runs import completion, queueing
from triggerhub.engine.runs.completion import Result
from triggerhub.engine.scope import unit_of_work
from triggerhub.engine.store import audit
from triggerhub.engine.store.locks import restartable
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.jobs import JobSettings
from triggerhub.jobs.run import Cause, Outcome, Outputs
from triggerhub.models import Decision, Execution
from triggerhub.models.secret import secret_values
from triggerhub.triggers.upstream import FinalStatus
from triggerhub.values.errors import Conflict, NotFound
from triggerhub.values.events import ANY_NUMBER, Event
from triggerhub.values.masked_outputs import MASKED_OUTPUTS, mask_outputs
from triggerhub.values.masking import Masker
from triggerhub.values.roles import OPERATOR, Access
from triggerhub.values.settings import Settings
from triggerhub.values.statuses import IN_PROGRESS, DecisionStatus, Reason, Status


class Redrive(Settings):
    again: bool = False
    """Needed for an execution that has been redriven before."""
    dead_letter: bool = False
    """Refuse unless it is still a dead letter."""


class Resolution(Settings):
    status: FinalStatus | None = None
    """What really happened; downstream triggers then hear of it. Left out, the status stays."""
    outputs: Outputs = {}
    """What it produced. Left out, its outputs stay."""
    note: Cause = ""
    """For the record."""


class Completion(Settings):
    status: FinalStatus = "success"
    """How the work ended."""
    outputs: Outputs = {}
    """What it produced."""
    message: Cause = ""
    """The cause of a failure."""


@contextmanager
def _locked(execution: Execution, outcome: Outcome) -> Iterator[tuple[UnitOfWork, Execution]]:
    with unit_of_work() as unit:
        current = completion.lock_executions(unit, [Result(execution, outcome)]).get(execution.id)
        if current is None:
            raise NotFound("The execution has been archived.")
        unit.touch(current)
        yield unit, current


@contextmanager
def _operating(
    access: Access, action: str, execution: Execution, outcome: Outcome | None = None, **details: Any
) -> Iterator[tuple[UnitOfWork, Execution]]:
    access.require(OPERATOR, execution.namespace)
    with _locked(execution, outcome or Outcome(Status.WAITING)) as (unit, current):
        yield unit, current
        audit.note(unit, access.name, action, current, job=current.job_name, **details)


@restartable
def stop(access: Access, execution: Execution) -> None:
    with _operating(access, "stop", execution, Outcome(Status.STOPPED)) as (unit, execution):
        if execution.finished:
            raise Conflict(f"The execution has already ended as {execution.status}.")
        request_stop(unit, execution, access)


def request_stop(unit: UnitOfWork, execution: Execution, access: Access) -> None:
    """Stop an execution, or ask its worker to. It must be unfinished and locked."""
    execution.stop_requested, execution.details["stopped_by"] = True, access.name
    if execution.status == Status.QUEUED:
        completion.end_attempt(unit, execution, Outcome(Status.STOPPED))
    elif execution.status == Status.WAITING:  # A worker may have to cancel what it waits for.
        queueing.offer(unit, execution, unit.now)


@restartable
def redrive(
    access: Access, execution: Execution, request: Redrive | None = None, seen: datetime | None = None
) -> Decision:
    """Run its job, as that is defined now, with the same arguments. `seen` is when the caller last looked at it."""
    with _operating(access, "redrive", execution) as (unit, execution):
        job = unit.jobs.get(execution.job_id)
        if not execution.finished:
            raise Conflict("Only a finished execution can be redriven.")
        _check_wanted(execution, request or Redrive(), seen)
        if job is None or not job.settings.startable:
            raise Conflict(f"Job '{execution.job_name}' {'is external' if job else 'has been removed'}.")
        trigger = unit.triggers.get(execution.trigger_id or 0)
        event = Event(
            "redrive",
            trigger_id=trigger.pk if trigger and trigger.job_id == job.pk else None,
            job_id=job.pk,
            arguments={name: value for name, value in execution.arguments.items() if name in job.settings.parameters},
            direct=True,
            force=True,
            max_parallel=ANY_NUMBER,
            caused_by=execution.id,
            slot=execution.slot,
            marks=execution.marks,
            details={"redrive_of": str(execution.id), "actor": access.name},
        )
        if lost := _lost_arguments(execution, job.settings):
            cause = f"Job '{job}' no longer has the parameter '{lost[0]}'; run it by hand with the arguments it takes."
            event.verdict = Reason.INVALID_ARGUMENT, cause
        decision = gate.decide(unit, event)
        if decision.status != DecisionStatus.REFUSED:
            execution.dead_letter, execution.handled, execution.redriven_as_id = False, True, decision.execution_id
            execution.redrive_id = decision.id
            unit.touch(execution)
        return decision


def _lost_arguments(execution: Execution, job: JobSettings) -> list[str]:
    """The arguments that the job no longer takes. Values that were only a join's key are not counted."""
    then = execution.settings
    given = (name for name, value in execution.arguments.items() if value is not None)
    return [name for name in given if name not in job.parameters and (name in then.parameters or then.unreadable)]


def _check_wanted(execution: Execution, request: Redrive, seen: datetime | None) -> None:
    if execution.redriven and not request.again:
        raise Conflict(
            "The execution has been redriven already. To run it once more, "
            "choose Redrive again on its page, or send again: true."
        )
    if seen and execution.redrive_id and Decision.objects.filter(pk=execution.redrive_id, created_at__gt=seen).exists():
        raise Conflict("The execution has just been redriven again.")
    if request.dead_letter and not execution.dead_letter:
        raise Conflict("The execution is no longer a dead letter, so it was not redriven.")


def redrive_all(access: Access, executions: Sequence[Execution], request: Redrive) -> list[Decision]:
    """One that cannot be redriven does not stop the others."""
    for namespace in {execution.namespace for execution in executions}:
        access.require(OPERATOR, namespace)
    decisions = []
    for execution in executions:
        try:
            decisions.append(redrive(access, execution, request))
        except (Conflict, NotFound) as error:
            decisions.append(gate.refusal(error.reason, str(error)))
    return decisions


@restartable
def resolve(access: Access, execution: Execution, resolution: Resolution) -> None:
    """Say what became of a dead letter."""
    outcome = Outcome(Status(resolution.status or Status.WAITING), conclusive=True)
    with _operating(access, "resolve", execution, outcome, status=resolution.status) as (unit, execution):
        if not execution.dead_letter and not execution.awaits_late_result:
            raise Conflict("The execution is not a dead letter.")
        if "outputs" in resolution.model_fields_set and resolution.outputs != execution.outputs:
            execution.outputs = resolution.outputs
            execution.details.pop(MASKED_OUTPUTS, None)
        outcome.outputs, ended_at = execution.outputs, execution.finished_at
        if resolution.status not in (None, execution.status):
            completion.settle_late(unit, execution, outcome)
            execution.finished_at = ended_at  # Keep the original end time, not the time at which it was resolved.
        else:
            unit.grow(execution, len(f"{resolution.outputs}{resolution.note}"))
        execution.dead_letter, execution.handled = False, True
        execution.details |= {"resolved_by": access.name, "note": resolution.note}
        unit.touch(execution)


@restartable
def dismiss(access: Access, execution: Execution) -> None:
    """Take it off the dead letters and leave it as it is."""
    with _operating(access, "dismiss", execution) as (_, execution):
        if not execution.dead_letter:
            raise Conflict("The execution is not a dead letter.")
        execution.dead_letter, execution.details["dismissed_by"] = False, access.name


@restartable
def complete(execution: Execution, request: Completion, token: str = "", access: Access | None = None) -> None:
    """End an attempt that waits for a callback, as the holder of its token or as an operator."""
    if access:
        access.require(OPERATOR, execution.namespace)
    masker = Masker([token, *secret_values(execution.namespace, execution.settings.secret_names).values()])
    error = masker.mask(request.message) or ("The callback reported a failure." if request.status == "failed" else "")
    outputs, details = mask_outputs(masker, request.outputs)
    outcome = Outcome(Status(request.status), outputs, error, details)
    with _locked(execution, outcome) as (unit, execution):
        if not access and not execution.takes_callback(token):
            raise Conflict("This token is for an earlier attempt.")
        if execution.awaits_late_result:
            completion.settle_late(unit, execution, outcome)
        elif execution.status not in IN_PROGRESS or not execution.settings.waits:
            raise Conflict(f"The execution is {execution.shown_status}, and waits for no callback.")
        elif execution.stop_requested or execution.early_callback:
            raise Conflict(
                f"The execution {'is being stopped' if execution.stop_requested else 'has had its callback'}."
            )
        elif execution.resume is None:
            execution.early_callback = [outcome.status, outcome.outputs, outcome.error, outcome.details]
        else:
            outcome.add_earlier_outputs(execution.resume)
            completion.end_attempt(unit, execution, outcome)
        if access:
            audit.note(unit, access.name, "complete", execution, job=execution.job_name)
