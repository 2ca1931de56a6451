"""Forms made from a job's parameters."""

from secrets import token_hex
from typing import Any

from django import forms

from monitoring.dashboard.forms.argument_field import ArgumentField
from monitoring.dashboard.forms.base import HubForm, OptionalJson
from triggerhub.models import Job, Trigger
from triggerhub.values.events import fingerprint_of

PREFIX = "argument-"


class ArgumentsForm(HubForm):
    @property
    def argument_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name.startswith(PREFIX)]

    @property
    def arguments(self) -> dict[str, Any]:
        given = ((name, value) for name, value in self.cleaned_data.items() if name.startswith(PREFIX))
        return {name.removeprefix(PREFIX): value for name, value in given if value is not None}


class StartForm(ArgumentsForm):
    """Submitting it twice starts one execution, because the event id is derived from `opened` and the values."""

    opened = forms.CharField(required=False, initial=token_hex, widget=forms.HiddenInput)

    @property
    def own_event_id(self) -> str | None:
        return f"form-{fingerprint_of(self.cleaned_data)[:20]}" if self.cleaned_data["opened"] else None


class RunForm(StartForm):
    def __init__(self, data: Any, job: Job) -> None:
        super().__init__(data)
        for name, parameter in job.settings.parameters.items():
            self.fields[PREFIX + name] = ArgumentField(name, parameter, parameter.default, parameter.required)


class FireForm(StartForm):
    payload = OptionalJson("JSON. It is filtered and mapped like an event's; the arguments above take precedence.")
    event_id = forms.CharField(required=False, help_text="The same id fires only once.")
    force = forms.BooleanField(required=False, label="Pass a cooldown, delay or window", help_text="Never a limit.")

    def __init__(self, data: Any, trigger: Trigger) -> None:
        super().__init__(data)
        settings, supplied = trigger.settings, trigger.settings.supplied()
        for name, parameter in trigger.job.settings.parameters.items():
            mapped, from_event = settings.mapping().get(name), name in supplied and name not in settings.arguments
            initial = None if mapped or from_event else settings.arguments.get(name, parameter.default)
            note = f"Left empty, it is {mapped.path} of the payload." if mapped else ""
            self.fields[PREFIX + name] = ArgumentField(name, parameter, initial, False, note)

    @property
    def request(self) -> dict[str, Any]:
        data = self.cleaned_data
        given = {"payload": data["payload"], "event_id": data["event_id"] or self.own_event_id, "force": data["force"]}
        return {"arguments": self.arguments, **given}
