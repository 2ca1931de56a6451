"""Who did what, with each entry's details in words."""

from collections.abc import Iterator
from typing import Any

import django_filters as filters
from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest
from django.utils.html import format_html, format_html_join
from django.utils.text import Truncator

from triggerhub.admin import cells
from triggerhub.admin.history import HistoryAdmin
from triggerhub.config.documents import dump_documents
from triggerhub.config.merging import in_words
from triggerhub.models import AuditEntry
from triggerhub.values.names import Address


def sentences(details: dict[str, Any]) -> Iterator[str]:
    for key, value in details.items():
        match value:
            case None | "":
                pass
            case {"old": None, "new": new}:
                yield f"{key} set to {in_words(new)}"
            case {"old": old, "new": None}:
                yield f"{key} removed (it was {in_words(old)})"
            case {"old": old, "new": new}:
                yield f"{key} changed from {in_words(old)} to {in_words(new)}"
            case dict() if key in ("fields", "definition"):
                yield from sentences(value)
            case _:
                yield f"{key}: {in_words(value)}"


class AuditFilter(filters.FilterSet):  # type: ignore[misc]
    name = filters.CharFilter(method="named", label="Name")
    namespace = filters.CharFilter(label="Namespace")
    kind = filters.CharFilter(label="Kind")
    actor = filters.CharFilter(label="Actor")

    def named(self, rows: Any, _: str, text: str) -> Any:
        """A token's own name may hold a colon."""
        return rows.filter(Q(name=text) | Q(**Address.of(text)._asdict())) if ":" in text else rows.filter(name=text)


class AuditAdmin(HistoryAdmin):
    filterset = AuditFilter
    list_display = (cells.column("At", "at", cells.moment), "actor", "action", "kind", "namespace", "name", "in_short")
    page = ("what",)

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return (*self.list_display[:-1], *self.page)

    def in_short(self, entry: AuditEntry) -> str:
        return Truncator("; ".join(sentences(entry.details))).chars(120)

    @admin.display(description="Details")
    def what(self, entry: AuditEntry) -> str:
        """The entry's details. A whole definition is shown as a manifest, so that it can be recreated."""
        if "definition" in entry.details:
            return format_html("<pre>{}</pre>", dump_documents([entry.details["definition"]]))
        return format_html_join("", "<div>{}</div>", zip(sentences(entry.details))) or "\N{EN DASH}"

    def audited_as(self, row: Any) -> dict[str, str]:
        return {"kind": row.kind, "name": row.name, "namespace": row.namespace}
