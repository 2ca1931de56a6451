"""The admin site: who may enter, the front page's sections, and how the hub's errors are shown."""

from collections import defaultdict
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.contrib.auth.views import LogoutView
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.urls import path
from django_celery_beat.models import PeriodicTask

from triggerhub.accounts.login import Login
from triggerhub.admin.audit_trail import AuditAdmin
from triggerhub.admin.base import HubAdmin
from triggerhub.admin.calendars import CalendarAdmin
from triggerhub.admin.history import BackfillAdmin, DecisionAdmin, ExecutionAdmin
from triggerhub.admin.housekeeping import HousekeepingAdmin
from triggerhub.admin.jobs import JobAdmin
from triggerhub.admin.maintenance import MaintenanceAdmin
from triggerhub.admin.pools import PoolAdmin
from triggerhub.admin.roles import access_for
from triggerhub.admin.secrets import SecretAdmin
from triggerhub.admin.sources import SourceAdmin
from triggerhub.admin.suggestions import suggest
from triggerhub.admin.tokens import TokenAdmin
from triggerhub.admin.triggers import TriggerAdmin
from triggerhub.admin.user_forms import OwnPasswordForm
from triggerhub.admin.users import UserAdmin
from triggerhub.engine.store import audit
from triggerhub.models import (
    AuditEntry,
    Backfill,
    Calendar,
    Decision,
    Execution,
    Job,
    Maintenance,
    Pool,
    Secret,
    Source,
    Token,
    Trigger,
)
from triggerhub.values.errors import Forbidden, HubError

# The hub has its own login. The last two would look rows up without the hub's role checks.
UNUSED_VIEWS = ("login", "logout", "autocomplete", "view_on_site")


class HubSite(admin.AdminSite):
    site_header = site_title = "TriggerHub admin"
    index_title = "Administration"
    final_catch_all_view = False
    password_change_form = OwnPasswordForm
    pages: dict[Any, type[HubAdmin]] = {
        Trigger: TriggerAdmin,
        Job: JobAdmin,
        Pool: PoolAdmin,
        Source: SourceAdmin,
        Calendar: CalendarAdmin,
        Secret: SecretAdmin,
        Maintenance: MaintenanceAdmin,
        Execution: ExecutionAdmin,
        Decision: DecisionAdmin,
        Backfill: BackfillAdmin,
        AuditEntry: AuditAdmin,
        User: UserAdmin,
        Token: TokenAdmin,
        PeriodicTask: HousekeepingAdmin,
    }

    def __init__(self) -> None:
        super().__init__()
        self.disable_action("delete_selected")  # It would delete rows without going through `config`.
        for model, page in self.pages.items():
            self.register(model, page)

    def has_permission(self, request: HttpRequest) -> bool:
        return bool(access_for(request).roles)

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> Any:
        response = super().password_change(request, extra_context)
        if response.status_code == 302:
            audit.note_hub(name := access_for(request).name, "set password", UserAdmin.kind, name)
        return response

    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        guarded: Callable[..., HttpResponse] = super().admin_view(view, cacheable)

        @wraps(guarded)
        def explained(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
            if request.user.is_authenticated and not self.has_permission(request):
                raise PermissionDenied("This account has no role.")
            try:
                return guarded(request, *args, **kwargs)
            except Forbidden as error:
                raise PermissionDenied(str(error)) from None
            except HubError as error:
                if request.method != "POST":
                    raise
                messages.error(request, str(error))
                return HttpResponseRedirect(request.get_full_path())

        return explained

    def get_urls(self) -> list[Any]:
        kept = [url for url in super().get_urls() if getattr(url, "name", None) not in UNUSED_VIEWS]
        return [
            path("login/", Login.as_view(next_page="admin:index"), name="login"),
            path("logout/", LogoutView.as_view(), name="logout"),
            path("suggest/", self.admin_view(suggest), name="suggest"),
            *kept,
        ]

    def app_index(self, request: HttpRequest, app_label: str, extra_context: Any = None) -> Any:
        return redirect("admin:index")

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        """Group the pages by purpose, and not by Django app."""
        allowed = {entry["model"]: entry for app in super().get_app_list(request, app_label) for entry in app["models"]}
        sections = defaultdict(list)
        for model, page in self.pages.items():
            if model in allowed:
                sections[page.section].append(allowed[model])
        return [{"name": name, "app_label": name.lower(), "models": models} for name, models in sections.items()]
