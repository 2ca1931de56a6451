"""Approving and rejecting an execution that waits for a person."""

from datetime import datetime, timedelta

from triggerhub.engine.runs import completion
from triggerhub.engine.scope import unit_of_work
from triggerhub.engine.store import audit
from triggerhub.engine.store.locks import restartable
from triggerhub.jobs.approval import ApprovalJob
from triggerhub.jobs.run import Cause, Outcome
from triggerhub.models import Execution, Job
from triggerhub.models.execution import Executions
from triggerhub.values.clock import rfc3339
from triggerhub.values.errors import Conflict, Forbidden, NotFound
from triggerhub.values.roles import OPERATOR, Access
from triggerhub.values.settings import Settings
from triggerhub.values.statuses import Status


class Reply(Settings):
    comment: Cause = ""
    """Kept in the outputs and on the audit trail."""


def pending(access: Access) -> Executions:
    """The approvals that are waiting for a decision, oldest first."""
    jobs = Job.objects.filter(kind="approval").values("pk")
    waiting = Execution.objects.visible_to(access).filter(status=Status.WAITING, resume__isnull=False)
    return waiting.filter(job__in=jobs).order_by("id")


def may_decide(access: Access, execution: Execution) -> bool:
    settings = execution.settings
    return isinstance(settings, ApprovalJob) and settings.may_decide(access, execution.namespace)


def question_of(execution: Execution) -> str:
    """The approval's question. Empty until a worker has started the execution."""
    return str((execution.resume or {}).get("message", execution.details.get("question", "")))


def deadline_of(execution: Execution) -> datetime | None:
    if execution.timeout_ms and execution.attempt_started_at:
        return execution.attempt_started_at + timedelta(milliseconds=execution.timeout_ms)
    return None


@restartable
def decide(access: Access, execution: Execution, approved: bool, comment: str = "") -> None:
    if not isinstance(execution.settings, ApprovalJob):
        access.require(OPERATOR, execution.namespace)
        raise Conflict(f"Job '{execution.job_name}' is not an approval.")
    if execution.is_group:
        raise Conflict("Each item of a group takes a decision of its own.")
    if not may_decide(access, execution):
        raise Forbidden(f"This takes {execution.settings.waits_for}.")
    outcome = Outcome(Status.SUCCESS if approved else Status.FAILED, conclusive=True)
    with unit_of_work() as unit:
        current = completion.lock_executions(unit, [completion.Result(execution, outcome)]).get(execution.id)
        if current is None:
            raise NotFound("The execution has been archived.")
        _check_open(current, unit.now)
        decision = "approved" if approved else "rejected"
        outcome.outputs = {"decision": decision, "by": access.name, "comment": comment, "at": rfc3339(unit.now)}
        outcome.error = "" if approved else f"Rejected by {access.name}{f': {comment}' if comment else '.'}"
        outcome.details = {"question": question_of(current)}
        completion.end_attempt(unit, current, outcome)
        audit.note(
            unit, access.name, "approve" if approved else "reject", current, job=current.job_name, comment=comment
        )


def _check_open(execution: Execution, now: datetime) -> None:
    if execution.finished and "by" in execution.outputs:
        raise Conflict(f"It has been {execution.outputs['decision']} by {execution.outputs['by']} already.")
    if execution.finished:
        raise Conflict(f"The execution has already ended as {execution.status}.")
    if execution.stop_requested:
        raise Conflict("The execution is being stopped.")
    if (deadline := deadline_of(execution)) and deadline <= now:
        raise Conflict("The time for a decision is up.")
