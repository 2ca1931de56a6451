"""What the admin's pages of every model share: roles, filters, and the audit trail in place of Django's own log."""

from typing import Any, ClassVar

import django_filters as filters
from django.contrib import admin
from django.contrib.admin.templatetags.admin_urls import add_preserved_filters
from django.contrib.admin.utils import unquote
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from triggerhub.admin.deleting import Consequences
from triggerhub.admin.lists import FilteredList
from triggerhub.admin.roles import access_for
from triggerhub.models.search import named_like
from triggerhub.values.errors import Invalid
from triggerhub.values.roles import ADMIN, OPERATOR, VIEWER


class ByName(filters.FilterSet):  # type: ignore[misc]
    q = filters.CharFilter("name", "icontains", label="Name contains")


class ByAddress(filters.FilterSet):  # type: ignore[misc]
    q = filters.CharFilter(method="matching", label="Name contains")
    namespace = filters.CharFilter(label="Namespace")

    def matching(self, rows: QuerySet[Any], _: str, text: str) -> QuerySet[Any]:
        return rows.filter(named_like(text))


class HubAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    section: ClassVar[str]
    """Its heading on the front page."""
    filterset: ClassVar[Any] = ByAddress
    list_per_page = 50
    list_max_show_all = 0
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    empty_value_display = "\N{EN DASH}"

    def allows(self, request: HttpRequest, role: str, row: Any = None) -> bool:
        """Whether the user has the role in the row's namespace or, without a row, in any namespace."""
        access = access_for(request)
        return access.allows(role, row.namespace) if row else bool(access.namespaces(role))

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.allows(request, VIEWER, obj)

    def has_operate_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.allows(request, OPERATOR, obj)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.allows(request, ADMIN, obj)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_change_permission(request)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_change_permission(request, obj)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows: QuerySet[Any] = self.model.objects.visible_to(access_for(request))
        return rows

    def listed(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        """The rows that the list shows, with the related data that its columns need."""
        return rows

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[FilteredList]:
        return FilteredList

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> Any:
        if not self.has_view_permission(request):
            raise PermissionDenied
        row = super().get_object(request, object_id, from_field)
        if row is None:
            raise Http404(f"There is no such {self.opts.verbose_name}.")
        return row

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> tuple[list[Any], dict[str, int], set[str], Any]:
        """`consequences` takes the place of Django's list, which follows only foreign keys."""
        return list(map(str, objs)), {}, set(), []

    def consequences(self, row: Any) -> Consequences:
        return Consequences()

    def render_delete_form(self, request: HttpRequest, context: dict[str, Any]) -> Any:
        return super().render_delete_form(request, context | {"consequences": self.consequences(context["object"])})

    def page_actions(self, request: HttpRequest, row: Any) -> dict[str, Any]:
        """The context that offers the list's actions on one row's own page."""
        offered = row and self.has_operate_permission(request, row)
        return {"row_actions": self.get_action_choices(request, []) if offered else []}

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        context |= self.page_actions(request, context["original"])
        return super().render_change_form(request, context, *args, **kwargs)

    def response_action(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        try:
            for selected in request.POST.getlist("_selected_action"):
                self.opts.pk.to_python(selected)
        except ValidationError as error:
            raise Invalid({"selection": error.messages[0]}) from None
        return super().response_action(request, *args, **kwargs)

    def action_checkbox(self, obj: Any) -> SafeString:
        """Faster than Django's, which renders three templates per row and takes a quarter of a list's time."""
        return format_html(
            # Without autocomplete="off", Back would restore ticks by position, possibly on other rows.
            '<input type="checkbox" name="_selected_action" value="{}" class="action-select" autocomplete="off"'
            ' aria-label="Select {}">',
            obj.pk,
            obj,
        )

    def get_urls(self) -> list[URLPattern]:
        return [url for url in super().get_urls() if url.name]  # Not Django's catch-all for links from before 1.9.

    def url(self, view: str, *args: object, **query: str) -> str:
        return reverse(f"admin:{self.opts.app_label}_{self.opts.model_name}_{view}", args=args, query=query)

    def render(self, request: HttpRequest, template: str, context: dict[str, Any], status: int = 200) -> HttpResponse:
        frame = {"opts": self.opts, "preserved_filters": self.get_preserved_filters(request)}
        return TemplateResponse(
            request, template, self.admin_site.each_context(request) | frame | context, status=status
        )

    def with_filters(self, request: HttpRequest, url: str) -> str:
        """Add the list's filters to a URL, so that they are kept on a row's pages and on the way back."""
        context: Any = {"preserved_filters": self.get_preserved_filters(request), "opts": self.opts}
        return add_preserved_filters(context, url)

    def audited_as(self, row: Any) -> dict[str, str]:
        """The filters that find a row in the audit trail."""
        return {"kind": str(self.opts.verbose_name), "name": row.name, "namespace": row.namespace}

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        query = self.audited_as(self.get_object(request, unquote(object_id)))
        return HttpResponseRedirect(reverse("admin:triggerhub_auditentry_changelist", query=query))

    def _log_nothing(self, *args: Any, **kwargs: Any) -> Any:
        """Skip Django's admin log, because the audit trail records the change."""

    log_addition = log_change = log_deletions = _log_nothing


class WholeHubAdmin(HubAdmin):
    """For models that have no namespace. Only an admin of all namespaces may see them."""

    def allows(self, request: HttpRequest, role: str, row: Any = None) -> bool:
        return access_for(request).allows(ADMIN)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows: QuerySet[Any] = self.model.objects.all()
        return rows
