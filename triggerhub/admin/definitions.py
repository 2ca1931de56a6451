"""The page on which a definition is made and edited."""

import json
from dataclasses import replace
from typing import Any

from django.contrib import messages
from django.contrib.admin.utils import unquote
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from triggerhub.admin import clashes
from triggerhub.admin.base import HubAdmin
from triggerhub.admin.forms.declarations import group_of
from triggerhub.admin.forms.definition import ROW_BUTTONS, DefinitionForm
from triggerhub.admin.forms.nested import Group
from triggerhub.admin.forms.parts import Inputs, Shape
from triggerhub.admin.forms.single import Choice
from triggerhub.admin.roles import access_for
from triggerhub.config import editing
from triggerhub.config.definitions import Report, editing_scope
from triggerhub.config.revisions import revision_of, with_current
from triggerhub.engine.store.locks import restartable
from triggerhub.models import Origin
from triggerhub.values.data import load_json
from triggerhub.values.errors import Conflict, Forbidden, HubError, Invalid
from triggerhub.values.names import DEFAULT_NAMESPACE
from triggerhub.values.roles import ADMIN, EVERYWHERE


class DefinitionAdmin(HubAdmin):
    section = "Definitions"
    ordering = ("namespace", "name")

    def shape(self) -> Shape:
        raise NotImplementedError

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        access = access_for(request)
        namespaces = [obj.namespace] if obj else access.namespaces(ADMIN)
        return any(access.allows(ADMIN, editing_scope(self.model, namespace)) for namespace in namespaces)

    @restartable  # Django begins the transaction here.
    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        return super().delete_view(request, object_id, extra_context)

    def render_delete_form(self, request: HttpRequest, context: dict[str, Any]) -> Any:
        return super().render_delete_form(request, context | {"revision": revision_of(context["object"])})

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        with_current(obj, lambda row: editing.delete(access_for(request), row), request.POST.get("_revision"))

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        row = self.get_object(request, unquote(object_id)) if object_id else None
        posted = request.method == "POST"
        if (posted or not row) and not self.has_change_permission(request, row):
            raise PermissionDenied
        inputs = self.inputs(request) if posted else None if row else dict(request.GET.lists())
        form = DefinitionForm(self._naming(request, row), self.shape(), _opened(request, row), inputs)
        if not posted and (cause := _unreadable(row)):
            messages.warning(request, f"{cause} Saving keeps only what this form shows.")
        if not posted or form.root.faulty or not request.POST.keys().isdisjoint({"_redraw", *ROW_BUTTONS}):
            return self.draw(request, row, form)
        try:
            if "_restore" not in request.POST:
                return self.submit(request, row, form)
            self.definition(request, row, form)
            return self.draw(request, row, form)
        except Invalid as error:
            form.show_error(error)
            return self.draw(request, row, form)
        except HubError as error:
            form.root.errors.append(str(error))
            return self.draw(request, row, form, status=403 if isinstance(error, Forbidden) else 409)

    def inputs(self, request: HttpRequest) -> Inputs:
        return dict(request.POST.lists())

    def _naming(self, request: HttpRequest, row: Any) -> Group:
        if row:
            return Group(())
        name, namespace = group_of(editing.Naming).keys
        own = access_for(request).namespaces(ADMIN)
        return Group((name, namespace if EVERYWHERE in own else replace(namespace, shape=Choice(tuple(sorted(own))))))

    def draw(
        self, request: HttpRequest, row: Any, form: DefinitionForm, status: int = 200, **more: Any
    ) -> HttpResponse:
        editable = self.has_change_permission(request, row)
        context = {
            "title": f"{'Add' if not row else 'Change' if editable else 'View'} {self.opts.verbose_name}",
            "subtitle": row and str(row),
            "original": row,
            "origin": row and Origin.of(row),
            "form": form,
            "editable": editable,
            "absolute_url": self.get_view_on_site_url(row),
            **self.page_actions(request, row),
            **more,
        }
        return self.render(request, "admin/definition.html", context, status)

    def definition(self, request: HttpRequest, row: Any, form: DefinitionForm) -> dict[str, Any]:
        """What is to be saved: the row as it is now, with what was changed in the form."""
        stored = editing.shape_of(row) if row else {}
        if found := form.catch_up(stored):
            form.show_error(Invalid({".".join(clash.keys): clashes.explain(clash) for clash in found}))
            raise Conflict(clashes.advice(self.audited_as(row)))
        return form.edited(stored, only_shown=bool(_unreadable(row)))

    def submit(self, request: HttpRequest, row: Any, form: DefinitionForm) -> HttpResponse:
        def put(current: Any) -> tuple[Any, Report]:
            return editing.put(access_for(request), self.model, self.definition(request, current, form), current)

        if not row and (twin := self._made_before(request, self.definition(request, None, form))):
            messages.success(request, f"The {self.opts.verbose_name} \u201c{twin}\u201d had been saved already.")
            return HttpResponseRedirect(self.url("change", twin.pk))
        row, report = with_current(row, put) if row else put(None)
        done = "was saved" if report.changes else "is unchanged"
        messages.success(request, f"The {self.opts.verbose_name} \u201c{row}\u201d {done}.")
        for warning in report.warnings:
            messages.warning(request, f"Note on {warning}")
        return self.saved(request, row, report)

    def _made_before(self, request: HttpRequest, data: dict[str, Any]) -> Any:
        """The row that this form already created, if the form is submitted twice."""
        rows = self.get_queryset(request).addressed(f"{data.get('namespace', DEFAULT_NAMESPACE)}:{data.get('name')}")  # type: ignore[attr-defined]
        twin = rows.first()
        return twin if twin and self.is_defined_as(request, twin, data) else None

    def is_defined_as(self, request: HttpRequest, row: Any, data: dict[str, Any]) -> bool:
        settings = {key: value for key, value in data.items() if key not in editing.Naming.known_keys()}
        return bool(editing.PARSERS[self.model](settings).dump() == editing.shape_of(row))

    def saved(self, request: HttpRequest, row: Any, report: Report) -> HttpResponse:
        view = "change" if "_continue" in request.POST else "add" if "_addanother" in request.POST else "changelist"
        return HttpResponseRedirect(self.with_filters(request, self.url(view, *[row.pk] * (view == "change"))))


def _unreadable(row: Any) -> str:
    return row.settings.unreadable if hasattr(row, "settings") else ""


def _opened(request: HttpRequest, row: Any) -> dict[str, Any]:
    try:
        return dict(load_json(request.POST.get("_opened", json.dumps(editing.shape_of(row) if row else {})).encode()))
    except TypeError, ValueError:
        raise BadRequest("The form's `_opened` is not a JSON object.") from None
