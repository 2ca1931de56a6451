from django.contrib import admin
from django.urls import reverse

from triggerhub.admin.definitions import DefinitionAdmin
from triggerhub.admin.deleting import Consequences
from triggerhub.admin.forms.declarations import group_of
from triggerhub.admin.forms.parts import Shape
from triggerhub.config.removal import obstacles
from triggerhub.models import Pool
from triggerhub.values.pools import PoolSettings


class PoolAdmin(DefinitionAdmin):
    list_display = ("name", "namespace", "limit")

    def shape(self) -> Shape:
        return group_of(PoolSettings)

    def consequences(self, row: Pool) -> Consequences:
        return Consequences((), "The audit trail keeps its definition.", obstacles(row))

    def view_on_site(self, pool: Pool) -> str:
        return f"{reverse('dashboard:pools')}#pool-{pool.pk}"

    @admin.display
    def limit(self, pool: Pool) -> str:
        return pool.settings.summary()
