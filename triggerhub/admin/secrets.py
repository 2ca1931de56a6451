from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from triggerhub.admin import cells
from triggerhub.admin.definitions import DefinitionAdmin
from triggerhub.admin.forms.declarations import group_of
from triggerhub.admin.forms.definition import DefinitionForm
from triggerhub.admin.forms.parts import Shape
from triggerhub.admin.forms.single import Text
from triggerhub.config.definitions import SecretSettings
from triggerhub.values.errors import Invalid


class SecretAdmin(DefinitionAdmin):
    list_display = (
        *("name", "namespace"),
        cells.column("Read from", "env"),
        cells.column("Changed", "changed_at", cells.moment),
    )

    def shape(self) -> Shape:
        return group_of(SecretSettings, without=("env",))  # Only `apply` reads the environment.

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).filter(generated=False)

    def submit(self, request: HttpRequest, row: Any, form: DefinitionForm, data: dict[str, Any]) -> HttpResponse:
        if not row and "value" not in data:
            raise Invalid({"value": "is required"})
        return super().submit(request, row, form, data)

    def draw(
        self, request: HttpRequest, row: Any, form: DefinitionForm, status: int = 200, **more: Any
    ) -> HttpResponse:
        value = form.part("value")
        value.shown = ""  # Not even to whoever has just typed it.
        value.shape = Text(default="Leave empty to keep the present value." if row else None, long=True)
        return super().draw(request, row, form, status, **more)
