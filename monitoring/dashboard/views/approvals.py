"""Executions that wait for a person's decision."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse

from monitoring.dashboard.paging import numbered
from monitoring.dashboard.visit import Visit, control, page
from triggerhub.actions import approvals as actions
from triggerhub.models import Execution
from triggerhub.values.errors import Conflict, Invalid


@page
def approvals(visit: Visit) -> HttpResponse:
    sheet = numbered(visit, actions.pending(visit.access))
    return visit.render("approvals", sheet=sheet, approvals=[approval_of(visit, run) for run in sheet.rows])


def approval_of(visit: Visit, execution: Execution) -> dict[str, Any] | None:
    if not execution.settings.decided_by_people or not (question := actions.question_of(execution)):
        return None
    return {
        "run": execution,
        "question": question,
        "deadline": actions.deadline_of(execution),
        "may_decide": actions.may_decide(visit.access, execution),
    }


@control
def decide(visit: Visit, id: str) -> HttpResponse:
    execution, action = visit.executions.find(id), visit.posted.get("action")
    if action not in ("approve", "reject"):
        raise Invalid({"action": "must be approve or reject"})
    comment = actions.Reply.parse({"comment": visit.posted.get("comment", "").strip()}).comment
    try:
        actions.decide(visit.access, execution, action == "approve", comment)
        messages.success(visit.request, f"{'Approved' if action == 'approve' else 'Rejected'} {execution.job_name}.")
    except Conflict as error:
        messages.error(visit.request, str(error))
    return visit.back()
