"""An operator's controls on executions and dead letters, and the callback that ends a wait."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from triggerhub.engine.runs import completion, queueing
from triggerhub.engine.runs.completion import Result
from triggerhub.engine.scope import unit_of_work
from triggerhub.engine.store import audit
from triggerhub.engine.store.locks import restartable
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.jobs.run import Cause, Outcome, Outputs
from triggerhub.models import Execution
from triggerhub.models.secret import secret_values
from triggerhub.triggers.upstream import FinalStatus
from triggerhub.values.errors import Conflict, NotFound
from triggerhub.values.masked_outputs import MASKED_OUTPUTS, mask_outputs
from triggerhub.values.masking import Masker
from triggerhub.values.roles import OPERATOR, Access
from triggerhub.values.settings import Settings
from triggerhub.values.statuses import IN_PROGRESS, UNFINISHED, Status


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
    if execution.is_group:  # It ends with its last item.
        items = Execution.objects.filter(group=execution, status__in=UNFINISHED)
        stops = [Result(item, Outcome(Status.STOPPED)) for item in items]
        for item in completion.lock_executions(unit, stops).values():
            unit.touch(item)
            request_stop(unit, item, access)
    elif execution.status == Status.QUEUED:
        completion.end_attempt(unit, execution, Outcome(Status.STOPPED))
    elif execution.status == Status.WAITING:  # A worker may have to cancel what it waits for.
        queueing.offer(unit, execution, unit.now)


@restartable
def resolve(access: Access, execution: Execution, resolution: Resolution) -> None:
    """Say what became of a dead letter."""
    outcome = Outcome(Status(resolution.status or Status.WAITING), conclusive=True)
    with _operating(access, "resolve", execution, outcome, status=resolution.status) as (unit, execution):
        if not execution.dead_letter and not execution.awaits_late_result:
            raise Conflict("The execution is not a dead letter.")
        if outcome.status == Status.SUCCESS and execution.settings.decided_by_people:
            raise Conflict("Only a decision makes an approval succeed; redrive it to ask again.")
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
        if execution.is_group or execution.settings.decided_by_people:
            raise Conflict("The execution waits for no callback.")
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
