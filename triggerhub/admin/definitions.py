"""The page on which a source, job, trigger or secret is made and edited."""

import json
from dataclasses import replace
from typing import Any

from django.contrib import messages
from django.contrib.admin.templatetags.admin_urls import add_preserved_filters
from django.contrib.admin.utils import unquote
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse

from triggerhub.admin.base import HubAdmin
from triggerhub.admin.forms.declarations import group_of
from triggerhub.admin.forms.definition import ROW_BUTTONS, DefinitionForm
from triggerhub.admin.forms.nested import Group
from triggerhub.admin.forms.parts import Shape
from triggerhub.admin.forms.single import Choice
from triggerhub.admin.roles import access_for
from triggerhub.config import editing
from triggerhub.config.definitions import Report, editing_scope
from triggerhub.engine.store.locks import restartable
from triggerhub.values.data import load_json
from triggerhub.values.errors import Forbidden, HubError, Invalid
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

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        editing.delete(access_for(request), obj)

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        row = self.get_object(request, unquote(object_id)) if object_id else None
        posted = request.method == "POST"
        if (posted or not row) and not self.has_change_permission(request, row):
            raise PermissionDenied
        stored = editing.shape_of(row) if row else {}
        inputs = dict(request.POST.lists()) if posted else None if row else dict(request.GET.lists())
        form = DefinitionForm(self._naming(request, row), self.shape(), _opened(request, stored), inputs)
        if not posted or form.root.faulty or not request.POST.keys().isdisjoint({"_redraw", *ROW_BUTTONS}):
            return self.draw(request, row, form)
        try:
            return self.submit(request, row, form, form.edited(stored))
        except Invalid as error:
            form.blame(error)
            return self.draw(request, row, form)
        except HubError as error:
            form.root.errors.append(str(error))
            return self.draw(request, row, form, status=403 if isinstance(error, Forbidden) else 409)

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
            **self.admin_site.each_context(request),
            "title": f"{'Add' if not row else 'Change' if editable else 'View'} {self.opts.verbose_name}",
            "subtitle": row and str(row),
            "opts": self.opts,
            "original": row,
            "form": form,
            "editable": editable,
            "absolute_url": self.get_view_on_site_url(row),
            **self.page_actions(request, row),
            **more,
        }
        return TemplateResponse(request, "admin/definition.html", context, status=status)

    def submit(self, request: HttpRequest, row: Any, form: DefinitionForm, data: dict[str, Any]) -> HttpResponse:
        row, report = editing.put(access_for(request), self.model, data, row)
        done = "was saved" if report.changes else "is unchanged"
        messages.success(request, f"The {self.opts.verbose_name} \u201c{row}\u201d {done}.")
        for warning in report.warnings:
            messages.warning(request, f"Note on {warning}")
        return self.saved(request, row, report)

    def saved(self, request: HttpRequest, row: Any, report: Report) -> HttpResponse:
        view = "change" if "_continue" in request.POST else "add" if "_addanother" in request.POST else "changelist"
        context: Any = {"preserved_filters": self.get_preserved_filters(request), "opts": self.opts}
        return HttpResponseRedirect(add_preserved_filters(context, self.url(view, *[row.pk] * (view == "change"))))


def _opened(request: HttpRequest, stored: dict[str, Any]) -> dict[str, Any]:
    try:
        return dict(load_json(request.POST.get("_opened", json.dumps(stored)).encode()))
    except TypeError, ValueError:
        raise BadRequest("The form's `_opened` is not a JSON object.") from None
