from django.contrib import admin
from django.urls import reverse

from triggerhub.actions.sources import test_connection
from triggerhub.admin.bulk import action
from triggerhub.admin.definitions import DefinitionAdmin
from triggerhub.admin.deleting import Consequences
from triggerhub.admin.forms.declarations import group_of
from triggerhub.admin.forms.parts import Shape
from triggerhub.config.removal import obstacles
from triggerhub.models import Source
from triggerhub.sources.settings import SourceSettings
from triggerhub.values.brief import count


class SourceAdmin(DefinitionAdmin):
    list_display = ("name", "namespace", "reads")
    actions = [action("Test connection", test_connection)]

    def shape(self) -> Shape:
        return group_of(SourceSettings)

    def consequences(self, row: Source) -> Consequences:
        profiles = row.profiles.count()
        goes = [f"{count(profiles, 'profile')} of its data."] if profiles else []
        return Consequences(goes, "The data is not touched, and the audit trail keeps its definition.", obstacles(row))

    def view_on_site(self, source: Source) -> str:
        return reverse("dashboard:source", args=[source.pk])

    @admin.display
    def reads(self, source: Source) -> str:
        settings = source.settings
        return settings.path or settings.table or "a query"
