"""People and their roles."""

from typing import Any

import django_filters as filters
from django.contrib import messages
from django.contrib.auth import admin as auth
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from triggerhub.accounts.sessions import sign_out_everywhere
from triggerhub.admin import cells
from triggerhub.admin.deleting import Consequences
from triggerhub.admin.recorded import RecordedAdmin
from triggerhub.admin.roles import access_for, warn_of_empty
from triggerhub.admin.user_forms import NewUserForm, OthersPasswordForm, UserForm
from triggerhub.config import tokens
from triggerhub.models import Grant, access_of
from triggerhub.values.roles import ADMIN


class UserFilter(filters.FilterSet):  # type: ignore[misc]
    q = filters.CharFilter("username", "icontains", label="Name contains")


class UserAdmin(RecordedAdmin, auth.UserAdmin):  # type: ignore[type-arg]
    section = "Accounts"
    kind = "user"
    filterset = UserFilter
    form, add_form, change_password_form = UserForm, NewUserForm, OthersPasswordForm
    list_display = ("username", "email", "roles", "is_active", cells.column("Last login", "last_login", cells.moment))
    fieldsets = (
        (None, {"fields": ("username", "password", "is_active", "is_superuser", "grants", "opened")}),
        ("Person", {"fields": ("first_name", "last_name", "email")}),
    )
    add_fieldsets = ((None, {"fields": ("username", "usable_password", "password1", "password2", "grants")}),)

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

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        roles = form.cleaned_data["grants"]
        obj.grants.all().delete()
        Grant.objects.bulk_create(Grant(user=obj, namespace=name, role=role) for name, role in roles.items())
        warn_of_empty(request, sorted(roles.keys() - form.initial.get("grants", {}).keys()))
        if change and form.before["active"] != obj.is_active:
            sign_out_everywhere(obj)
        access = access_of(obj)
        if stopped := [token.name for token in obj.tokens.all() if not access.allows(ADMIN, token.namespace)]:
            said = (
                f"These tokens of \u201c{obj}\u201d do not work until an admin takes them over: {', '.join(stopped)}."
            )
            messages.warning(request, said)

    def consequences(self, row: User) -> Consequences:
        goes = [f"The role {grant}." for grant in row.grants.all()]
        goes += [
            f"The token \u201c{token}\u201d, which is revoked. To keep it, take it over first, under Tokens."
            for token in row.tokens.order_by("name")
        ]
        again = " Single sign-on would make this person a new user; untick Active to keep them out."
        return Consequences(goes, "What they did stays in the audit trail." + again * row.identities.exists())

    def delete_model(self, request: HttpRequest, obj: User) -> None:
        for token in obj.tokens.all():
            tokens.revoke(access_for(request), token.name)
        super().delete_model(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj != request.user and super().has_delete_permission(request, obj)

    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> HttpResponse:
        user = self.get_object(request, id)
        response = super().user_change_password(request, id, form_url)
        if self.get_object(request, id).password != user.password:
            self.record(request, "set password", user)
        return response
