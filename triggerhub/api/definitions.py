"""Create, read, update and delete for sources, pools, calendars, jobs, triggers and secrets."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import Any, ClassVar

import django_filters as filters
from django.db.models import prefetch_related_objects
from django.urls import URLPattern, path
from django.utils.http import quote_etag
from drf_spectacular.utils import PolymorphicProxySerializer, extend_schema_view
from pydantic import ConfigDict, create_model
from rest_framework.request import Request
from rest_framework.response import Response

from triggerhub.api.base import Endpoint, Listing, documented
from triggerhub.config import editing
from triggerhub.config.definitions import Report, SecretSettings
from triggerhub.config.revisions import revision_of, with_current
from triggerhub.config.secrets import token_revision
from triggerhub.jobs import KINDS
from triggerhub.ledger.records import Record
from triggerhub.models import Calendar, Job, Pool, Secret, Source, Trigger
from triggerhub.models.links import endpoint_of
from triggerhub.sources.settings import SourceSettings
from triggerhub.triggers import TYPES
from triggerhub.values.calendars import CalendarSettings
from triggerhub.values.pools import PoolSettings
from triggerhub.values.settings import Settings

READ_ONLY = ("id", "revision", "token", "token_revision", "endpoint", "warnings")


class Definition(Record):
    """With the keys that it has in a manifest."""

    model_config = ConfigDict(extra="allow")

    id: int
    name: str
    namespace: str
    revision: str
    """Send this back in a change, or as `If-Match`, to have the change refused if the definition is newer."""
    token: str | None = None
    """A webhook trigger's generated token, this once."""
    token_revision: str | None = None
    """Send this as `replaces` when you rotate that token. Lists leave it out."""
    warnings: list[str] = []


class ByNamespace(filters.FilterSet):  # type: ignore[misc]
    namespace = filters.CharFilter()


def present(row: Any, report: Report | None = None) -> dict[str, Any]:
    shown = {
        "id": row.pk,
        "name": row.name,
        "namespace": row.namespace,
        "revision": revision_of(row),
        **editing.shape_of(row),
    }
    if not isinstance(row, Secret) and row.settings.unreadable:
        shown["warnings"] = [row.settings.unreadable]
    if report and report.warnings:
        shown["warnings"] = report.warnings
    if report and report.tokens:
        tokens = {str(address): token for address, token in report.tokens.items()}
        shown["token"] = tokens.get(str(row), tokens)  # A composite has one for each of its webhook inputs.
    if isinstance(row, Trigger) and row.type == "webhook":
        shown["endpoint"] = endpoint_of(row)
    return shown


class Editing(Endpoint):
    model: ClassVar[Any]

    def definition(self) -> dict[str, Any]:
        return {key: value for key, value in self.sent.items() if key not in READ_ONLY}

    @cached_property
    def sent(self) -> dict[str, Any]:
        return self.json_object()

    def answer(self, row: Any, report: Report | None = None, status: int = 200) -> Response:
        shown = present(row, report)
        if isinstance(row, Trigger) and (revision := token_revision(row)):
            shown["token_revision"] = revision
        return Response(shown, status, headers={"ETag": quote_etag(shown["revision"])})


class Collection(Editing, Listing):
    record = Definition
    filterset_class = ByNamespace

    def present(self, rows: list[Any]) -> list[dict[str, Any]]:
        if self.model is Trigger:
            prefetch_related_objects(rows, "descendants")
        return [present(row) for row in rows]

    def post(self, request: Request) -> Response:
        return self.answer(*editing.put(self.access, self.model, self.definition()), 201)


class Item(Editing):
    def row(self) -> Any:
        return self.model.find_for(self.access, self.kwargs["id"])

    def change[R](self, change: Callable[[Any], R], seen: object = None) -> R:
        """Apply a change to the current row. Refuses if the caller named a revision that is no longer current."""
        tag = self.request.headers.get("If-Match", "*")
        return with_current(self.row(), change, seen if tag == "*" else tag.removeprefix("W/").strip('"'))

    @documented(gives=Definition)
    def get(self, request: Request, id: str) -> Response:
        return self.answer(self.row())

    def put(self, request: Request, id: str) -> Response:
        """Replace the definition. History, cooldowns, held events and open joins stay."""
        put = partial(editing.put, self.access, self.model, self.definition())
        return self.answer(*self.change(put, self.sent.get("revision")))

    @documented(dict, Definition)
    def patch(self, request: Request, id: str) -> Response:
        """A JSON merge patch: mappings merge, and null removes a key."""
        patch = partial(editing.patch, self.access, changes=self.definition())
        return self.answer(*self.change(patch, self.sent.get("revision")))

    @documented(gives=None, status=204)
    def delete(self, request: Request, id: str) -> Response:
        self.change(partial(editing.delete, self.access))
        return Response(status=204)


def _routes(rows: Any, shapes: Iterable[type[Settings]]) -> list[URLPattern]:
    model, section = rows.model, rows.model._meta.verbose_name_plural
    named = [create_model(f"Named{shape.__name__}", __base__=(shape, editing.Naming)) for shape in shapes]
    takes = PolymorphicProxySerializer(f"Any{model.__name__}", named, resource_type_field_name=None, many=False)  # type: ignore[arg-type]
    collection: Any = type(f"{model.__name__}Collection", (Collection,), {"model": model, "queryset": rows})
    item: Any = type(f"{model.__name__}Item", (Item,), {"model": model})
    return [
        path(f"{section}", extend_schema_view(post=documented(takes, Definition, 201))(collection).as_view()),
        path(f"{section}/<str:id>", extend_schema_view(put=documented(takes, Definition))(item).as_view()),
    ]


urlpatterns = [
    *_routes(Source.objects.all(), [SourceSettings]),
    *_routes(Calendar.objects.all(), [CalendarSettings]),
    *_routes(Pool.objects.all(), [PoolSettings]),
    *_routes(Job.objects.select_related("version"), KINDS.values()),
    *_routes(Trigger.objects.roots(), TYPES.values()),
    *_routes(Secret.objects.filter(generated=False), [SecretSettings]),
]
