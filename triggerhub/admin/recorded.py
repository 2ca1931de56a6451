"""Users and housekeeping are not saved through `config`, so their pages merge edits and audit them here."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from django import forms
from django.contrib.auth.models import AnonymousUser, User
from django.http import HttpRequest, HttpResponse

from triggerhub.admin import clashes
from triggerhub.admin.base import WholeHubAdmin
from triggerhub.admin.roles import access_for
from triggerhub.config.definitions import differences
from triggerhub.config.merging import merge
from triggerhub.engine.store import audit
from triggerhub.engine.store.transactions import changing_definitions
from triggerhub.models import access_of
from triggerhub.values.roles import ADMIN


class MergingForm(forms.ModelForm):  # type: ignore[type-arg]
    """Saves only what was changed in it, and refuses to overwrite what someone else has changed meanwhile."""

    page: ClassVar[RecordedAdmin]
    request: ClassVar[HttpRequest]

    opened = forms.JSONField(widget=forms.HiddenInput, required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial.update(self.other_initial() if self.instance.pk else {})
        editable = (name for name, field in self.fields.items() if name != "opened" and not field.disabled)
        self.initial["opened"] = {name: self.initial.get(name) for name in editable} if self.instance.pk else None

    def other_initial(self) -> dict[str, Any]:
        """The stored values of the fields that are not the model's."""
        return {}

    def clean(self) -> dict[str, Any]:
        super().clean()
        stored, opened = self.initial["opened"], self.cleaned_data.get("opened")
        if self.errors or not stored:
            return self.cleaned_data
        if not isinstance(opened, dict):
            raise forms.ValidationError("This form is out of date. Open the page again.")
        merged, found = merge(opened, {name: self.cleaned_data[name] for name in stored}, stored)
        self.cleaned_data |= merged
        for clash in found:
            field, *below = clash.keys
            self.add_error(field, " ".join([*below, "was" if any(below) else "This was", clashes.explain(clash)]))
        if found:
            self.add_error(None, clashes.advice(self.page.audited_as(self.instance)))
            self.data = merged | {"opened": self.fields["opened"].prepare_value(stored)}
        return self.cleaned_data


@contextmanager
def _in_turn(request: HttpRequest) -> Iterator[None]:
    """Hold a lock for the whole POST, and recheck the role, so that two admins cannot lock each other out."""
    if request.method != "POST":
        yield
        return
    with changing_definitions():
        access_of(User.objects.filter(pk=request.user.pk or 0).first() or AnonymousUser()).require(ADMIN)
        yield


class RecordedAdmin(WholeHubAdmin):
    kind: ClassVar[str]

    def describe(self, row: Any) -> dict[str, Any]:
        """The row's values for the audit trail."""
        raise NotImplementedError

    def audited_as(self, row: Any) -> dict[str, str]:
        return {"kind": self.kind, "name": self.describe(row)["name"]}

    def record(self, request: HttpRequest, action: str, row: Any, **details: Any) -> None:
        audit.note_hub(access_for(request).name, action, self.kind, self.describe(row)["name"], **details)

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, obj, change=change, **kwargs)  # A new class for each request.
        form.page, form.request = self, request
        return form

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        with _in_turn(request):
            return super().changeform_view(request, *args, **kwargs)

    def delete_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        with _in_turn(request):
            return super().delete_view(request, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        form.before = self.describe(self.model.objects.get(pk=obj.pk)) if change else {}
        super().save_model(request, obj, form, change)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        after = self.describe(form.instance)
        if not change:
            self.record(request, "create", form.instance, definition=after)
        elif fields := {place: {"old": old, "new": new} for place, (old, new) in differences(form.before, after)}:
            self.record(request, "update", form.instance, fields=fields)

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        self.record(request, "delete", obj, definition=self.describe(obj))
        super().delete_model(request, obj)
