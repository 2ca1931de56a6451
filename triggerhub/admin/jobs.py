import django_filters as filters
from django.urls import reverse

from triggerhub.actions import firing
from triggerhub.admin import cells
from triggerhub.admin.base import ByAddress
from triggerhub.admin.bulk import action
from triggerhub.admin.definitions import DefinitionAdmin
from triggerhub.admin.deleting import Consequences, unfinished_of
from triggerhub.admin.forms.declarations import typed
from triggerhub.admin.forms.parts import Shape
from triggerhub.config.removal import obstacles
from triggerhub.jobs import KINDS
from triggerhub.ledger.filters import choices
from triggerhub.models import Job


class JobFilter(ByAddress):
    kind = filters.ChoiceFilter(choices=lambda: choices(*KINDS), label="Kind")


class JobAdmin(DefinitionAdmin):
    filterset = JobFilter
    list_display = (
        *("name", "namespace", "kind"),
        cells.column("Last status", "last_status", cells.status),
        cells.column("Last success", "last_success_at", cells.moment),
        "unfinished",
    )
    actions = [action("Run with its defaults", lambda access, job: firing.run(access, job, firing.Run()))]

    def shape(self) -> Shape:
        return typed(KINDS)

    def consequences(self, row: Job) -> Consequences:
        stays = "Its executions stay, and the audit trail keeps its definition."
        return Consequences((), stays, obstacles(row), unfinished_of(row), row.unfinished)

    def view_on_site(self, job: Job) -> str:
        return reverse("dashboard:job", args=[job.pk])
