"""Turns what `actions` does to one row into an action on the rows that are selected."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import BadRequest
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from triggerhub.admin.base import HubAdmin
from triggerhub.admin.roles import access_for
from triggerhub.models import Decision, clock
from triggerhub.values.errors import Conflict, HubError

MOST_ROWS = 1000
MOST_MESSAGES = 10


def action(label: str, perform: Callable[..., object], permission: str = "operate", warning: str = "") -> Any:
    """An admin action that calls `perform` on each row. `perform` checks the role, and its result is shown.

    An action with a `warning` first shows it with the rows, and asks for confirmation. Its `perform` also gets `seen`,
    the time of that question, so that it can skip what has arrived since.
    """

    @admin.action(description=label, permissions=[permission])
    def act(model_admin: HubAdmin, request: HttpRequest, selected: QuerySet[Any]) -> HttpResponse:
        rows = list(selected[: MOST_ROWS + 1])
        if len(rows) > MOST_ROWS:
            raise Conflict(f"An action takes up to {MOST_ROWS:,} rows at a time; narrow the list first.")
        if warning and rows and "_confirmed" not in request.POST:
            context = {
                "title": label,
                "warning": warning,
                "rows": rows,
                "back": _next(model_admin, request, rows),
                "seen": clock.now().isoformat(),
            }
            return model_admin.render(request, "admin/confirm_action.html", context)
        asked = {"seen": _seen(request)} if warning else {}
        notes, errors = [], []
        for row in rows:
            try:
                if sentence := _sentence(perform(access_for(request), row, **asked)):
                    notes.append(f"\u201c{row}\u201d: {sentence}")
            except HubError as error:
                errors.append(f"\u201c{row}\u201d: {error}")
        level = messages.WARNING if errors or not rows else messages.SUCCESS
        messages.add_message(request, level, f"{label}: done for {len(rows) - len(errors)} of {len(rows)}.")
        for level, texts in ((messages.ERROR, errors), (messages.INFO, notes)):
            for text in texts[:MOST_MESSAGES]:
                messages.add_message(request, level, text)
        return HttpResponseRedirect(_next(model_admin, request, rows))

    act.__name__ = label.lower().replace(" ", "_")
    return act


def _seen(request: HttpRequest) -> datetime:
    try:
        return datetime.fromisoformat(request.POST["_seen"]).astimezone(UTC)
    except KeyError, ValueError, OverflowError:
        raise BadRequest("A confirmation needs `_seen`, the time of its question.") from None


def _next(model_admin: HubAdmin, request: HttpRequest, rows: list[Any]) -> str:
    """The page that the action was chosen on, unless its row is gone."""
    if rows and "_stay" in request.POST and model_admin.model.objects.filter(pk=rows[0].pk).exists():
        return model_admin.with_filters(request, model_admin.url("change", rows[0].pk))
    return request.get_full_path()


def _sentence(result: object) -> str:
    if not isinstance(result, Decision):
        return result if isinstance(result, str) else ""
    if result.status == "refused":
        raise Conflict(result.message)
    return f"{result.status}. {result.message}"
