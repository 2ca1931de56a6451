"""Forms made from a job's parameters."""

from typing import Any

from django import forms

from monitoring.dashboard.forms.base import HubForm, OptionalJson
from triggerhub.models import Job, Trigger
from triggerhub.values.parameters import Parameter
from triggerhub.values.placeholders import as_text

PREFIX = "argument-"


class ArgumentField(forms.CharField):
    """Gives a value of the parameter's type, or None when it is left empty."""

    def __init__(self, name: str, parameter: Parameter, initial: Any, required: bool, note: str = "") -> None:
        kind = f"{parameter.type.capitalize()}{f', matching {parameter.pattern}' if parameter.pattern else ''}."
        super().__init__(
            label=name,
            help_text=" ".join(filter(None, (parameter.description, kind, note))),
            initial=as_text(initial),
            required=required,
            strip=False,
            widget=_widget(parameter, as_text(initial)),
        )
        self.parameter = parameter

    def clean(self, value: Any) -> Any:
        text = super().clean(value).replace("\r\n", "\n")
        try:
            return self.parameter.accept(text, from_text=True) if text else None
        except ValueError as error:
            raise forms.ValidationError(f"This {error}.") from None


def _widget(parameter: Parameter, initial: str) -> forms.Widget:
    options = parameter.enum or ([True, False] if parameter.type == "boolean" else None)
    if options:
        return forms.Select(choices=[(text, text) for text in ("", *map(as_text, options))])
    if parameter.type in ("object", "array") or "\n" in initial:
        return forms.Textarea({"rows": 3, "spellcheck": "false"})
    return forms.TextInput()


class ArgumentsForm(HubForm):
    @property
    def argument_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name.startswith(PREFIX)]

    @property
    def arguments(self) -> dict[str, Any]:
        given = ((name, value) for name, value in self.cleaned_data.items() if name.startswith(PREFIX))
        return {name.removeprefix(PREFIX): value for name, value in given if value is not None}


class RunForm(ArgumentsForm):
    def __init__(self, data: Any, job: Job) -> None:
        super().__init__(data)
        for name, parameter in job.settings.parameters.items():
            self.fields[PREFIX + name] = ArgumentField(name, parameter, parameter.default, parameter.required)


class FireForm(ArgumentsForm):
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
        given = {"payload": data["payload"], "event_id": data["event_id"] or None, "force": data["force"]}
        return {"arguments": self.arguments, **given}
