"""Secrets. A value is never shown, not even to whoever has just typed it."""

from typing import Any

from cryptography.fernet import InvalidToken
from django.core.exceptions import BadRequest
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from triggerhub.admin import cells, clashes
from triggerhub.admin.definitions import DefinitionAdmin
from triggerhub.admin.deleting import Consequences
from triggerhub.admin.forms.declarations import group_of
from triggerhub.admin.forms.definition import DefinitionForm
from triggerhub.admin.forms.parts import Inputs, Shape
from triggerhub.admin.forms.single import Text
from triggerhub.config.definitions import SecretSettings
from triggerhub.config.removal import obstacles
from triggerhub.config.revisions import revision_of
from triggerhub.models.secret import Secret, cipher, encrypt
from triggerhub.values.errors import Conflict, Invalid

TYPED = "typed in a form: "  # This prefix keeps a stored secret's ciphertext from being submitted as a typed value.


class SecretAdmin(DefinitionAdmin):
    list_display = (
        *("name", "namespace"),
        cells.column("Read from", "env"),
        cells.column("File", "file"),
        cells.column("Changed", "changed_at", cells.moment),
    )

    def shape(self) -> Shape:
        return group_of(SecretSettings, without=("env",))  # Only `apply` reads the environment.

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).filter(generated=False)

    def consequences(self, row: Secret) -> Consequences:
        return Consequences(["Its value, which the audit trail does not hold."], obstacles=obstacles(row))

    def inputs(self, request: HttpRequest) -> Inputs:
        """After a validation error, the form carries the typed value along, encrypted."""
        inputs, carried = super().inputs(request), request.POST.get("_typed")
        return {**inputs, "value": [_opened(carried)]} if carried and not request.POST.get("value") else inputs

    def definition(self, request: HttpRequest, row: Any, form: DefinitionForm) -> dict[str, Any]:
        data = super().definition(request, row, form)
        if data.get("file"):
            data.pop("env", None)
        if not row and data.keys().isdisjoint({"value", "file"}) and "_restore" not in request.POST:
            raise Invalid({"value": "is required"})
        if row and "value" in data and request.POST.get("_revision") not in (None, revision_of(row)):
            form.hidden["_revision"] = revision_of(row)
            by = clashes.last_editor(self.audited_as(row))
            raise Conflict(f"It was changed after you opened the form. {by} Save again to replace it with yours.")
        return data

    def is_defined_as(self, request: HttpRequest, row: Any, data: dict[str, Any]) -> bool:
        return False  # Comparing would reveal whether a guess at the value is right.

    def draw(
        self, request: HttpRequest, row: Any, form: DefinitionForm, status: int = 200, **more: Any
    ) -> HttpResponse:
        value, hint = form.part("value"), "Leave empty to keep the present value." if row else None
        if value.filled:
            form.hidden["_typed"] = encrypt(TYPED + value.value)
            hint = "The value that you typed is kept, and is saved with this form."
        if row:
            form.hidden.setdefault("_revision", request.POST.get("_revision", revision_of(row)))
        value.shown, value.shape = "", Text(default=hint, long=True, secret=True)
        return super().draw(request, row, form, status, **more)


def _opened(carried: str) -> str:
    try:
        text = cipher().decrypt(carried.encode()).decode()
    except InvalidToken:
        text = ""
    if not text.startswith(TYPED):
        raise BadRequest("The form's `_typed` was not made by this hub.")
    return text.removeprefix(TYPED)
