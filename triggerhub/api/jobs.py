"""What can be done with a job, and the triggers around it."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from rest_framework.request import Request

from triggerhub.actions import firing
from triggerhub.api.answers import Answer, answer
from triggerhub.api.base import Endpoint, Listing, documented
from triggerhub.api.definitions import Definition, present
from triggerhub.models import Trigger


class Run(Endpoint):
    refuses_unknown_as = "not_found"

    @documented(firing.Run, Answer, (200, 202))
    def post(self, request: Request, id: str) -> HttpResponse:
        """Run it without a trigger. Its own limits apply."""
        return answer(firing.run(self.access, self.job(), self.body(firing.Run), trace=self.caller_trace))


class Report(Endpoint):
    refuses_unknown_as = "not_found"

    @documented(firing.Report, Answer, (200, 202))
    def post(self, request: Request, id: str) -> HttpResponse:
        """Report a run of an external job."""
        return answer(firing.report(self.access, self.job(), self.body(firing.Report), self.caller_trace))


class Neighbours(Listing):
    queryset = Trigger.objects.all()
    record = Definition

    def present(self, rows: list[Any]) -> list[dict[str, Any]]:
        return [present(row) for row in rows]


class Inbound(Neighbours):
    """The triggers that start it."""

    def rows(self) -> QuerySet[Any]:
        return Trigger.objects.visible_to(self.access).starting(self.job())


class Outbound(Neighbours):
    """The triggers that it feeds."""

    def rows(self) -> QuerySet[Any]:
        return Trigger.objects.visible_to(self.access).fed_by(self.job())
