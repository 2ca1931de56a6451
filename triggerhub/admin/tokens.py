"""API tokens, and the page that shows a new token once."""

from typing import Any, NamedTuple

import django_filters as filters
from django import forms
from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from triggerhub.admin import cells
from triggerhub.admin.base import ByName, HubAdmin
from triggerhub.admin.bulk import action
from triggerhub.admin.roles import access_for, clean_namespace, warn_of_empty
from triggerhub.config import tokens
from triggerhub.models import Token
from triggerhub.models.base import Scoped
from triggerhub.models.links import link
from triggerhub.values.roles import ADMIN, EVERYWHERE


class Issued(NamedTuple):
    owner: str
    token: str
    url: str


def show_once(model_admin: HubAdmin, request: HttpRequest, issued: list[Issued], next: str) -> HttpResponse:
    """Show the tokens in the response to the POST, because a redirect would have to store them somewhere."""
    return model_admin.render(
        request, "admin/issued.html", {"title": "Copy the token now", "issued": issued, "next": next}
    )


class TokenFilter(ByName):
    namespace = filters.CharFilter(label="Namespace")
    owner = filters.CharFilter("owner__username", label="Owner")


class TokenForm(forms.ModelForm):  # type: ignore[type-arg]
    def clean_namespace(self) -> str:
        return clean_namespace(self.cleaned_data["namespace"])


class TokenAdmin(HubAdmin):
    section = "Accounts"
    form = TokenForm
    filterset = TokenFilter
    fields = ("name", "role", "namespace")
    ordering = ("name",)
    list_display = ("name", "role", "scope", "owner", "works", cells.column("Created", "created_at", cells.moment))
    actions = [
        action(
            "Revoke",
            lambda access, token, seen: tokens.revoke(access, token.name),
            permission="delete",
            warning="Whatever uses these tokens is refused from now on.",
        ),
        action(
            "Take over",
            lambda access, token: tokens.take_over(access, token, User.objects.get(username=access.name)),
            permission="delete",
        ),
    ]

    @admin.display(boolean=True)
    def works(self, token: Token) -> bool:
        return tokens.works(token)

    def listed(self, rows: QuerySet[Token]) -> QuerySet[Token]:
        return rows.select_related("owner")

    def scope(self, token: Token) -> str:
        return token.namespace or "all namespaces"

    def allows(self, request: HttpRequest, role: str, row: Any = None) -> bool:
        return super().allows(request, ADMIN, row)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj is None and self.allows(request, ADMIN)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.allows(request, ADMIN, obj)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Token]:
        return Scoped(Token).visible_to(access_for(request), ADMIN)

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> forms.Field | None:
        own = access_for(request).namespaces(ADMIN)
        if db_field.name == "namespace" and EVERYWHERE not in own:
            return forms.ChoiceField(choices=[(name, name) for name in sorted(own)])
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        obj.owner = request.user
        obj.text = tokens.create(access_for(request), obj)

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: str | None = None) -> HttpResponse:
        messages.success(request, f"The token \u201c{obj}\u201d was made.")
        warn_of_empty(request, [obj.namespace])
        return show_once(self, request, [Issued(obj.name, obj.text, link("api/v1/"))], self.url("changelist"))

    def delete_model(self, request: HttpRequest, obj: Token) -> None:
        tokens.revoke(access_for(request), obj.name)
