from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from rest_framework.request import Request
from rest_framework.response import Response

from triggerhub.actions import approvals
from triggerhub.api.base import Listing, documented
from triggerhub.api.executions import OneExecution
from triggerhub.ledger.records import ExecutionRecord
from triggerhub.models import Execution


class Approval(ExecutionRecord):
    message: str = ""
    expires_at: datetime | None = None
    may_decide: bool = False
    """Whether the caller may."""


class Pending(Listing):
    """Executions that wait for a decision, oldest first."""

    queryset = Execution.objects.all()
    record = Approval

    def rows(self) -> QuerySet[Any]:
        return approvals.pending(self.access)

    def present(self, rows: list[Any]) -> list[dict[str, Any]]:
        return [Approval.of(row).model_copy(update=self._request_of(row)).dump() for row in rows]

    def _request_of(self, execution: Execution) -> dict[str, Any]:
        return {
            "message": approvals.question_of(execution),
            "expires_at": approvals.deadline_of(execution),
            "may_decide": approvals.may_decide(self.access, execution),
        }


class Approve(OneExecution):
    @documented(approvals.Reply, ExecutionRecord)
    def post(self, request: Request, id: str) -> Response:
        """End an approval as a success."""
        approvals.decide(self.access, self.execution(), True, self.body(approvals.Reply).comment)
        return self.shown()


class Reject(OneExecution):
    @documented(approvals.Reply, ExecutionRecord)
    def post(self, request: Request, id: str) -> Response:
        """End an approval as a failure that is no dead letter."""
        approvals.decide(self.access, self.execution(), False, self.body(approvals.Reply).comment)
        return self.shown()
