"""Users and housekeeping are not `config`'s, so their pages write the audit trail themselves."""

from typing import Any, ClassVar

from django.http import HttpRequest

from triggerhub.admin.base import WholeHubAdmin
from triggerhub.admin.roles import access_for
from triggerhub.config.definitions import differences
from triggerhub.engine.store import audit


class RecordedAdmin(WholeHubAdmin):
    kind: ClassVar[str]

    def describe(self, row: Any) -> dict[str, Any]:
        """What is on record when it changes."""
        raise NotImplementedError

    def audited_as(self, row: Any) -> dict[str, str]:
        return {"name": self.describe(row)["name"]}

    def record(self, request: HttpRequest, action: str, row: Any, **details: Any) -> None:
        audit.note_hub(access_for(request).name, action, self.kind, self.describe(row)["name"], **details)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        form.before = self.describe(self.model.objects.get(pk=obj.pk)) if change else {}
        super().save_model(request, obj, form, change)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        changed = differences(form.before, self.describe(form.instance))
        if fields := {place: {"old": old, "new": new} for place, (old, new) in changed}:
            self.record(request, "update" if change else "create", form.instance, fields=fields)

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        self.record(request, "delete", obj)
        super().delete_model(request, obj)
