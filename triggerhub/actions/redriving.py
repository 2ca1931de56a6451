"""Redriving: running finished executions again, with or without their downstream steps."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from triggerhub.actions import reruns
from triggerhub.actions.executions import request_stop
from triggerhub.engine.admission import gate
from triggerhub.engine.runs.completion import Result, lock_executions
from triggerhub.engine.scope import unit_of_work
from triggerhub.engine.store import audit
from triggerhub.engine.store.locks import restartable
from triggerhub.engine.store.transactions import allow_pauses
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.jobs import JobSettings
from triggerhub.jobs.run import Outcome
from triggerhub.models import Decision, Execution
from triggerhub.models.execution import ALONE
from triggerhub.values.errors import Conflict, HubError, NotFound
from triggerhub.values.events import ANY_NUMBER, Event
from triggerhub.values.roles import OPERATOR, Access
from triggerhub.values.settings import Settings
from triggerhub.values.statuses import DecisionStatus, Reason, Status


class Redrive(Settings):
    downstream: bool = True
    """Whether all that follows it runs again too. Joins then reuse their other inputs."""
    again: bool = False
    """Needed for an execution that has been redriven before."""
    dead_letter: bool = False
    """Refuse unless it is still a dead letter."""
    dry_run: bool = False
    """Only show what would run, and what would be reused."""


def redrive(
    access: Access, execution: Execution, request: Redrive | None = None, seen: datetime | None = None
) -> Decision:
    """Run its job, as that is defined now, with the same arguments. `seen` is when the caller last looked at it."""
    answer = _redrive_together(access, [execution], request or Redrive(), seen)[execution]
    if isinstance(answer, HubError):
        raise answer
    return answer


def redrive_all(
    access: Access, executions: Sequence[Execution], request: Redrive, seen: datetime | None = None
) -> list[Decision]:
    """Redrive several executions. One that cannot be redriven gets a refusal, and does not stop the others."""
    answers = map(_redrive_together(access, executions, request, seen).__getitem__, executions)
    return [gate.refusal(each.reason, str(each)) if isinstance(each, HubError) else each for each in answers]


@restartable
def _redrive_together(
    access: Access, executions: Sequence[Execution], request: Redrive, seen: datetime | None
) -> dict[Execution, Decision | HubError]:
    for namespace in {execution.namespace for execution in executions}:
        access.require(OPERATOR, namespace)
    answers: dict[Execution, Decision | HubError] = dict.fromkeys(
        executions, NotFound("The execution has been archived.")
    )
    with unit_of_work() as unit:
        allow_pauses(60)
        wanted = []
        for execution in _locked(unit, executions):
            try:
                _check_possible(unit, execution)
                _check_wanted(execution, request, seen)
                wanted.append(execution)
            except Conflict as error:
                answers[execution] = error
        plan = reruns.plan(wanted) if request.downstream else reruns.Plan(wanted)
        decisions = {run: _start(unit, access, run, alone=not request.downstream) for run in plan.starts}
        started = [run for run, decision in decisions.items() if decision.status != DecisionStatus.REFUSED]
        if request.downstream:
            prepare_joins(unit, access, plan if started == plan.starts else reruns.plan(started))
        for execution in set(wanted) - decisions.keys():
            message = "It follows from another of these, and runs again after that."
            answers[execution] = Decision(status=DecisionStatus.SKIPPED, reason=Reason.MERGED, message=message)
            execution.dead_letter &= started != plan.starts
            unit.touch(execution)
    return answers | decisions


def prepare_joins(unit: UnitOfWork, access: Access, plan: reruns.Plan, backfill_id: int | None = None) -> None:
    """Ask approvals again, withdraw the outdated ones, and put back the join inputs that the rerun reuses."""
    for approval in _locked(unit, plan.approvals) if plan.approvals else ():
        if approval.finished and approval.job_id in unit.jobs:
            access.require(OPERATOR, approval.namespace)
            _start(unit, access, approval, alone=False)
    for approval in _locked(unit, list(plan.outdated)) if plan.outdated else ():
        if not approval.finished and not approval.stop_requested and access.allows(OPERATOR, approval.namespace):
            unit.touch(approval)
            request_stop(unit, approval, access)
            approval.details["stopped_by"] = f"a rerun by {access.name}"
            audit.note(unit, access.name, "stop", approval, job=approval.job_name, cause="rerun")
    reruns.reopen_joins(unit, plan, backfill_id)


def _locked(unit: UnitOfWork, executions: Sequence[Execution]) -> list[Execution]:
    current = lock_executions(unit, [Result(execution, Outcome(Status.WAITING)) for execution in executions])
    return sorted(current.values(), key=lambda execution: execution.id)


def _check_possible(unit: UnitOfWork, execution: Execution) -> None:
    job = unit.jobs.get(execution.job_id)
    if not execution.finished:
        raise Conflict("Only a finished execution can be redriven.")
    if job is None or not job.settings.startable:
        raise Conflict(f"Job '{execution.job_name}' {'is external' if job else 'has been removed'}.")


def _start(unit: UnitOfWork, access: Access, execution: Execution, alone: bool) -> Decision:
    """Redrive one execution. For a failed group, only the items that did not succeed run again."""
    more = {ALONE: True} if alone else {}
    audit.note(unit, access.name, "redrive", execution, job=execution.job_name, **more)
    parts = [execution]
    if execution.is_group and execution.status != Status.SUCCESS:
        latest = {item.item: item for item in Execution.objects.filter(group=execution).order_by("id")}
        parts = _locked(unit, [item for item in latest.values() if item.status != Status.SUCCESS])
    decisions = [_decide(unit, part, {"actor": access.name, **more}) for part in parts]
    if not decisions:
        return gate.refusal(Reason.UNAVAILABLE, "Its items have been archived.")
    return min(decisions, key=lambda decision: decision.status == DecisionStatus.REFUSED)


def _decide(unit: UnitOfWork, execution: Execution, details: dict[str, Any]) -> Decision:
    job, trigger = unit.jobs[execution.job_id], unit.triggers.get(execution.trigger_id or 0)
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
        details={"redrive_of": str(execution.id), **details},
    )
    if execution.group_id:
        event.details["item_of"] = [str(execution.group_id), execution.item]
    # It may be a `for_each` firing that failed before its items were queued.
    elif execution.is_group or (execution.decision_id and not execution.attempts):
        event.items = next((firing.items for firing in unit.decisions(pk=execution.decision_id)), None)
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
