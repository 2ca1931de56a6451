"""People and their roles."""

from typing import Any

import django_filters as filters
from django.contrib import admin
from django.contrib.auth import admin as auth
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from triggerhub.admin import cells
from triggerhub.admin.recorded import RecordedAdmin
from triggerhub.admin.roles import RoleForm, access_for
from triggerhub.models import Grant, access_of
from triggerhub.values.errors import Conflict
from triggerhub.values.roles import ADMIN


class GrantInline(admin.StackedInline):  # type: ignore[type-arg]
    model = Grant
    form = RoleForm
    fields = ("role", "namespace")
    extra = 1

    def _manages_users(self, request: HttpRequest, obj: Any = None) -> bool:
        return access_for(request).allows(ADMIN)

    has_view_permission = has_add_permission = has_change_permission = has_delete_permission = _manages_users


class UserFilter(filters.FilterSet):  # type: ignore[misc]
    q = filters.CharFilter("username", "icontains", label="Name contains")


class UserAdmin(RecordedAdmin, auth.UserAdmin):  # type: ignore[type-arg]
    section = "Accounts"
    kind = "user"
    filterset = UserFilter
    inlines = [GrantInline]
    list_display = ("username", "email", "roles", "is_active", cells.column("Last login", "last_login", cells.moment))
    fieldsets = (
        (None, {"fields": ("username", "password", "is_active", "is_superuser")}),
        ("Person", {"fields": ("first_name", "last_name", "email")}),
    )

    def roles(self, user: User) -> str:
        return "superuser" if user.is_superuser else ", ".join(map(str, user.grants.all())) or "none"

    def listed(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        return rows.prefetch_related("grants")

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "is_superuser":
            kwargs["help_text"] = "An admin of all namespaces, whatever the roles below say."
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def describe(self, row: User) -> dict[str, Any]:
        return {
            "name": row.username,
            "full_name": row.get_full_name(),
            "email": row.email,
            "active": row.is_active,
            "superuser": row.is_superuser,
            "roles": sorted(map(str, row.grants.all())),
        }

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        if form.instance == request.user and not access_of(form.instance).allows(ADMIN):
            raise Conflict("Nothing was saved: you would lock yourself out. Another admin can take your role away.")

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj != request.user and super().has_delete_permission(request, obj)

    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> HttpResponse:
        user = self.get_object(request, id)
        response = super().user_change_password(request, id, form_url)
        if self.get_object(request, id).password != user.password:
            self.record(request, "set password", user)
        return response
