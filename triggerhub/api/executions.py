"""Executions, dead letters and the ledger."""

from contextlib import suppress
from typing import Annotated, Any
from uuid import UUID

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request
from rest_framework.response import Response

from triggerhub.actions import executions, redriving, reruns
from triggerhub.api.answers import Answer, answer
from triggerhub.api.authentication import bearer_token
from triggerhub.api.base import Endpoint, Listing, documented
from triggerhub.api.errors import Problem
from triggerhub.ledger.filters import DecisionFilter, ExecutionFilter, counters_of, qualified
from triggerhub.ledger.records import DecisionRecord, ExecutionRecord
from triggerhub.ledger.trace import Trace, trace_of
from triggerhub.models import Decision, Execution, Trigger
from triggerhub.values.errors import NotFound


class Many(redriving.Redrive):
    ids: Annotated[list[UUID], Field(min_length=1, max_length=1000)]
    """Executions, which are taken oldest first."""


class Ledger(Listing):
    """Decisions, oldest first. With `trigger` the answer also has its `counters`."""

    queryset = Decision.objects.all()
    record = DecisionRecord
    filterset_class = DecisionFilter

    def listed(self) -> dict[str, Any]:
        listed = super().listed()
        asked = self.request.query_params
        reference = qualified(asked.get("trigger", ""), asked.get("namespace", ""))
        trigger = Trigger.objects.visible_to(self.access).addressed(reference).first()
        return listed | ({"counters": counters_of(trigger)} if trigger else {})


class Executions(Listing):
    """Newest first."""

    queryset = Execution.objects.all()
    record = ExecutionRecord
    filterset_class = ExecutionFilter
    newest_first = True


class OneExecution(Endpoint):
    def shown(self, status: int = 200) -> Response:
        return Response(ExecutionRecord.of(self.execution()).dump(), status)


class Detail(OneExecution):
    @documented(gives=ExecutionRecord)
    def get(self, request: Request, id: str) -> Response:
        return self.shown()


class Log(Endpoint):
    @extend_schema(responses={(200, "text/plain"): str, "default": Problem})
    def get(self, request: Request, id: str) -> HttpResponse:
        """What it has written so far, as text."""
        return HttpResponse(self.execution().log(), "text/plain; charset=utf-8")


class Steps(Endpoint):
    @documented(gives=Trace)
    def get(self, request: Request, id: str) -> Response:
        return Response(trace_of(self.execution()).dump())


class Stop(OneExecution):
    @documented(gives=ExecutionRecord)
    def post(self, request: Request, id: str) -> Response:
        """One that is running ends within a few seconds, with its whole process group."""
        executions.stop(self.access, self.execution())
        return self.shown()


class Redrive(Endpoint):
    @documented(redriving.Redrive, Answer, 202)
    def post(self, request: Request, id: str) -> HttpResponse:
        """Run its job again with the same arguments, as a new execution. A dry run answers 200, with a preview."""
        execution, body = self.execution(), self.body(redriving.Redrive)
        if body.dry_run:
            return Response(reruns.preview(self.access, [execution], body.downstream).dump())
        return answer(redriving.redrive(self.access, execution, body))


class RedriveMany(Endpoint):
    @documented(Many)
    def post(self, request: Request) -> Response:
        """Redrive each; `results` has an answer for each, with `redrive_of`."""
        visible, body = Execution.objects.visible_to(self.access), self.body(Many)
        found = [visible.find(id) for id in sorted(set(body.ids))]
        if body.dry_run:
            return Response(reruns.preview(self.access, found, body.downstream).dump())
        decisions = redriving.redrive_all(self.access, found, body)
        return Response(
            {"results": [{"redrive_of": old.id, **new.answer()} for old, new in zip(found, decisions, strict=True)]}
        )


class Resolve(OneExecution):
    @documented(executions.Resolution, ExecutionRecord)
    def post(self, request: Request, id: str) -> Response:
        """Say what became of a dead letter."""
        executions.resolve(self.access, self.execution(), self.body(executions.Resolution))
        return self.shown()


class Dismiss(OneExecution):
    @documented(gives=ExecutionRecord)
    def post(self, request: Request, id: str) -> Response:
        """Take it off the dead letters, and leave it as it is."""
        executions.dismiss(self.access, self.execution())
        return self.shown()


class Complete(Endpoint):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        """The callback's token stands in for an account, here and nowhere else."""
        self.token = token if (token := bearer_token(request._request) or "").startswith("cb_") else ""
        if self.token:
            request.authenticators, self.permission_classes = (), ()
        super().initial(request, *args, **kwargs)

    @documented(executions.Completion)
    def post(self, request: Request, id: str) -> Response:
        """End an execution that waits for a callback. Send {{ callback.token }} as the bearer token."""
        execution = self._called_back(id) if self.token else self.execution()
        executions.complete(
            execution, self.body(executions.Completion), self.token, None if self.token else self.access
        )
        execution.refresh_from_db()
        return Response({"id": execution.id, "status": execution.shown_status})

    def _called_back(self, id: str) -> Execution:
        with suppress(NotFound):
            if (execution := Execution.objects.find(id)).takes_callback(self.token):
                return execution
        raise AuthenticationFailed("This token is not that of the execution's present attempt.")
