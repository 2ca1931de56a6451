"""What the endpoints share."""

from collections.abc import Callable
from typing import Any, ClassVar, cast

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from triggerhub.api.bodies import MAX_BYTES, read_json
from triggerhub.api.errors import Problem
from triggerhub.api.paging import Pages
from triggerhub.config.definitions import check_definition
from triggerhub.ledger.records import Record
from triggerhub.models import Execution, Job, Trigger
from triggerhub.values.errors import Invalid
from triggerhub.values.roles import Access
from triggerhub.values.settings import Settings
from triggerhub.values.tracing import Trace, trace_in


def documented[F: Callable[..., Any]](
    takes: Any = None, gives: Any = dict, status: int | tuple[int, ...] = 200, **more: Any
) -> Callable[[F], F]:
    statuses = status if isinstance(status, tuple) else (status,)
    return extend_schema(request=takes, responses={**dict.fromkeys(statuses, gives), "default": Problem}, **more)


class Endpoint(GenericAPIView[Any]):
    refuses_unknown_as: ClassVar[str | None] = None

    @property
    def access(self) -> Access:
        return cast(Access, self.request.auth)

    @property
    def caller_trace(self) -> Trace:
        return trace_in(self.request.headers)

    def json(self, limit: int = MAX_BYTES) -> Any:
        return read_json(self.request._request, limit)

    def json_object(self) -> dict[str, Any]:
        data = self.json()
        if not isinstance(data, dict):
            raise Invalid({"": "the body must be a JSON object"})
        check_definition(data)
        return data

    def body[S: Settings](self, settings: type[S]) -> S:
        return settings.parse(self.json())

    def trigger(self) -> Trigger:
        return Trigger.find_for(self.access, self.kwargs["id"])

    def job(self) -> Job:
        return Job.find_for(self.access, self.kwargs["id"])

    def execution(self) -> Execution:
        return Execution.objects.visible_to(self.access).find(self.kwargs["id"])


class Listing(Endpoint):
    record: ClassVar[type[Record]]
    newest_first = False

    def rows(self) -> QuerySet[Any]:
        return self.get_queryset().visible_to(self.access)  # type: ignore[attr-defined,no-any-return]

    def present(self, rows: list[Any]) -> list[dict[str, Any]]:
        return [self.record.of(row).dump() for row in rows]

    def listed(self) -> dict[str, Any]:
        page = Pages().page(self.filter_queryset(self.rows()), self.request, self.newest_first)
        return {"results": self.present(page.rows), "next": page.next}

    def get(self, request: Request, **_: str) -> Response:
        return Response(self.listed())
