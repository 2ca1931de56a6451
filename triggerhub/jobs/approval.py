from typing import Annotated, Literal

from triggerhub.jobs.base import MOST_WAITING, JobSettings
from triggerhub.jobs.run import LONGEST_WAIT, Context, Outcome
from triggerhub.values.data import Text, or_just_one
from triggerhub.values.durations import format_duration
from triggerhub.values.placeholders import fill
from triggerhub.values.roles import COMMAND_LINE, OPERATOR, VIEWER, Access
from triggerhub.values.statuses import Status


class ApprovalJob(JobSettings):
    """Waits until a person approves or rejects it."""

    templated = ("message",)
    decided_by_people = True

    kind: Literal["approval"] = "approval"
    message: Text
    """The question."""
    approvers: Annotated[list[str], or_just_one()] = []
    """The users who may decide, or `token NAME` for an API token. Left out, any operator."""
    idempotent: bool = True
    """Asking twice does no harm, so it is asked again when its worker vanishes."""

    @property
    def waits_for(self) -> str:
        return f"a decision by {' or '.join(self.approvers) or 'an operator'}"

    @property
    def concurrency(self) -> int:
        return self.limits.max_concurrency or MOST_WAITING

    def may_decide(self, access: Access, namespace: str) -> bool:
        if not self.approvers or access is COMMAND_LINE:
            return access.allows(OPERATOR, namespace)
        return access.name in self.approvers and access.allows(VIEWER, namespace)

    def run(self, context: Context) -> Outcome:
        left = context.seconds_left(context.timeout) if context.timeout else LONGEST_WAIT.total_seconds()
        if context.timeout and context.resume and left <= 0:
            error = f"Nobody decided within {format_duration(context.timeout, ' ')}."
            details = {"question": context.resume["message"]}
            return Outcome(Status.FAILED, {"decision": "timed_out"}, error, details, conclusive=True)
        if context.resume:
            return Outcome(Status.WAITING, resume=context.resume, resume_in=left)
        message = fill(self.message, context.values)
        events = {"approval.requested": message}
        return Outcome(Status.WAITING, events=events, resume={"message": message}, resume_in=max(0, left))
