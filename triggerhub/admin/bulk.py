"""Turns what `actions` does to one row into an action on the rows that are selected."""

from collections.abc import Callable
from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from triggerhub.admin.base import HubAdmin
from triggerhub.admin.roles import access_for
from triggerhub.models import Decision
from triggerhub.values.errors import Conflict, HubError
from triggerhub.values.roles import Access

MOST_ROWS = 1000
MOST_MESSAGES = 10


def action(label: str, perform: Callable[[Access, Any], object], permission: str = "operate") -> Any:
    """`perform` checks the role for each row. A sentence or a decision that it gives is shown."""

    @admin.action(description=label, permissions=[permission])
    def act(model_admin: HubAdmin, request: HttpRequest, selected: QuerySet[Any]) -> HttpResponse | None:
        rows = list(selected[: MOST_ROWS + 1])
        if len(rows) > MOST_ROWS:
            raise Conflict(f"An action takes up to {MOST_ROWS:,} rows at a time; narrow the list first.")
        notes, errors = [], []
        for row in rows:
            try:
                if sentence := _sentence(perform(access_for(request), row)):
                    notes.append(f"\u201c{row}\u201d: {sentence}")
            except HubError as error:
                errors.append(f"\u201c{row}\u201d: {error}")
        level = messages.WARNING if errors or not rows else messages.SUCCESS
        messages.add_message(request, level, f"{label}: done for {len(rows) - len(errors)} of {len(rows)}.")
        for level, texts in ((messages.ERROR, errors), (messages.INFO, notes)):
            for text in texts[:MOST_MESSAGES]:
                messages.add_message(request, level, text)
        return HttpResponseRedirect(model_admin.url("change", rows[0].pk)) if rows and "_stay" in request.POST else None

    act.__name__ = label.lower().replace(" ", "_")
    return act


def _sentence(result: object) -> str:
    if not isinstance(result, Decision):
        return result if isinstance(result, str) else ""
    if result.status == "refused":
        raise Conflict(result.message)
    return f"{result.status}. {result.message}"
