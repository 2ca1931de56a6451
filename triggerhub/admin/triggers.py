"""Editing and operating triggers. Their list page is in `monitoring`, which knows their states."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.contrib.admin.utils import unquote
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse

from triggerhub.actions import firing, kept_events, triggers
from triggerhub.admin.bulk import action
from triggerhub.admin.definitions import DefinitionAdmin
from triggerhub.admin.deleting import Consequences, unfinished_of
from triggerhub.admin.forms.declarations import typed
from triggerhub.admin.forms.definition import DefinitionForm
from triggerhub.admin.forms.parts import Shape
from triggerhub.admin.roles import access_for
from triggerhub.admin.schedules import add_previews
from triggerhub.admin.tokens import Issued, show_once
from triggerhub.config import editing
from triggerhub.config.definitions import Report
from triggerhub.config.references import stored
from triggerhub.config.removal import obstacles
from triggerhub.config.secrets import OVERLAP, rotate_token, token_revision
from triggerhub.ledger.backtest import backtest
from triggerhub.ledger.backtest_job import job_after
from triggerhub.models import Profile, Trigger
from triggerhub.models.links import endpoint_of
from triggerhub.triggers import TYPES
from triggerhub.values.brief import count
from triggerhub.values.data import storable_text
from triggerhub.values.durations import format_duration, parse_duration
from triggerhub.values.errors import Invalid
from triggerhub.values.names import DEFAULT_NAMESPACE, Address
from triggerhub.values.roles import Access


def _accept_profile(access: Access, trigger: Trigger, seen: datetime) -> str:
    profile = Profile.objects.filter(source=trigger.source_id, taken_at__lte=seen).order_by("id").last()
    return triggers.accept_baseline(access, trigger, profile.pk if profile else None)


class TriggerAdmin(DefinitionAdmin):
    actions = [
        action("Pause", partial(triggers.set_enabled, enabled=False)),
        action("Resume", partial(triggers.set_enabled, enabled=True)),
        action("Reset cooldown", triggers.reset_cooldown),
        action("Fire", lambda access, trigger: firing.fire(access, trigger, firing.Fire())),
        action("Evaluate now", triggers.evaluate),
        action(
            "Accept the present profile",
            _accept_profile,
            warning="Their sources' latest profiles become normal.",
        ),
        action("Discard held events", triggers.discard_held, warning="The events that these hold will never run."),
        action("Run kept events", kept_events.run, warning="The events that these kept during a pause will run."),
        action("Discard kept events", kept_events.discard, warning="The events that these kept will never run."),
        action("Discard open joins", triggers.discard_join, warning="The events that wait in these will never run."),
    ]

    def shape(self) -> Shape:
        return typed(TYPES)

    def listed(self, rows: Any) -> QuerySet[Trigger]:
        roots: QuerySet[Trigger] = rows.roots()
        return roots

    def view_on_site(self, trigger: Trigger) -> str:
        return reverse("dashboard:trigger", args=[trigger.pk])

    def consequences(self, row: Trigger) -> Consequences:
        inputs = list(row.descendants.order_by("name"))
        goes = [f"Its input \u201c{node.name}\u201d." for node in inputs]
        for node in (row, *inputs):
            if endpoint := endpoint_of(node):
                goes.append(f"The address {endpoint['url']}{', and its token' if token_revision(node) else ''}.")
        if backfills := row.backfills.count():
            goes.append(f"The record of {count(backfills, 'backfill')}.")
        goes.append("Its state and counters. A new trigger of the same name starts afresh, with no consumed event ids.")
        stays = "Its executions and decisions stay, and the audit trail keeps its definition."
        return Consequences(goes, stays, obstacles(row), unfinished_of(row), row.unfinished)

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        trigger = self.get_object(request, unquote(object_id)) if object_id else None
        if trigger and "_rotate" in request.POST:
            token = rotate_token(access_for(request), trigger, _overlap(request), request.POST.get("_replaces"))
            return self._show_tokens(request, trigger, {trigger.address: token})
        if trigger and trigger.root_id:  # An input is edited inside its composite.
            return HttpResponseRedirect(self.url("change", trigger.root_id))
        return super().changeform_view(request, object_id)

    def draw(
        self, request: HttpRequest, row: Any, form: DefinitionForm, status: int = 200, **more: Any
    ) -> HttpResponse:
        tree = [row, *row.descendants.order_by("name")] if row else []
        namespace = row.namespace if row else request.POST.get("namespace", "").strip() or DEFAULT_NAMESPACE
        stored = {trigger.name: trigger for trigger in tree}
        add_previews(form.root, row.name if row else "", stored, storable_text(namespace), access_for(request))
        endpoints = [
            {**endpoint, "trigger": trigger, "generated": token_revision(trigger)}
            for trigger in tree
            if (endpoint := endpoint_of(trigger))
        ]
        more |= {"endpoints": endpoints, "overlap": format_duration(OVERLAP), "can_backtest": bool(row)}
        return super().draw(request, row, form, status, **more)

    def definition(self, request: HttpRequest, row: Any, form: DefinitionForm) -> dict[str, Any]:
        edited: dict[str, Any] = _resuming(super().definition(request, row, form), editing.shape_of(row) if row else {})
        return {"enabled": True} | edited

    def submit(self, request: HttpRequest, row: Any, form: DefinitionForm) -> HttpResponse:
        if not (row and "_backtest" in request.POST):
            return super().submit(request, row, form)
        data = self.definition(request, row, form)
        _, report = editing.put(access_for(request), Trigger, data, row, dry_run=True)
        edited = TYPES.parse(data)
        result = backtest(row, edited, job_after(access_for(request), row, edited))
        return self.draw(request, row, form, report=report, backtest=result)

    def saved(self, request: HttpRequest, row: Any, report: Report) -> HttpResponse:
        return self._show_tokens(request, row, report.tokens) if report.tokens else super().saved(request, row, report)

    def _show_tokens(self, request: HttpRequest, trigger: Trigger, tokens: Mapping[Address, str]) -> HttpResponse:
        urls = {address: (endpoint_of(row) or {}).get("url", "") for address, row in stored(Trigger, tokens).items()}
        issued = [Issued(str(address), token, urls[address]) for address, token in tokens.items()]
        return show_once(self, request, issued, self.url("change", trigger.root_id or trigger.pk))


def _resuming(edited: Any, stored: dict[str, Any]) -> Any:
    """Add `enabled: true` where a paused trigger's box was ticked. The form omits it, because it is the default."""
    if not isinstance(edited, dict):  # Typed as JSON; saving it says what is wrong.
        return edited
    resumed: dict[str, Any] = {} if stored.get("enabled", True) else {"enabled": True}
    if isinstance(children := edited.get("triggers"), dict):
        old = stored.get("triggers", {})
        edited = edited | {"triggers": {name: _resuming(own, old.get(name, {})) for name, own in children.items()}}
    return resumed | edited


def _overlap(request: HttpRequest) -> timedelta:
    try:
        return parse_duration(request.POST.get("overlap") or 0)
    except ValueError as error:
        raise Invalid({"overlap": str(error)}) from None
