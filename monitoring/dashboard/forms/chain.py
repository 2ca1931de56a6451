"""An upstream trigger, put together from drop-downs."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple, get_args

from django import forms
from django.http import QueryDict
from django.utils.text import Truncator

from monitoring.dashboard.forms.arguments import PREFIX, ArgumentField, ArgumentsForm
from triggerhub.ledger.filters import choices
from triggerhub.models import Job
from triggerhub.triggers.upstream import FinalStatus
from triggerhub.values.placeholders import as_text

MOST_PATHS = 100


class Candidate(NamedTuple):
    job: Job
    last_outputs: dict[str, Any]


class ChainForm(ArgumentsForm):
    name = forms.CharField(label="Name")
    mode = forms.ChoiceField(
        widget=forms.RadioSelect,
        choices=[("or", "OR: each time any of them ends"), ("and", "AND: once, when all of them have ended")],
    )
    within = forms.CharField(
        required=False, help_text="Such as 6h. An upstream that ended longer ago no longer counts."
    )

    def __init__(self, data: QueryDict, job: Job, upstreams: list[Candidate]) -> None:
        super().__init__(data.copy())
        self.job, self.upstreams, self.parameters = job, upstreams, job.settings.parameters
        self._suggest("name", f"{job.name[:85]}-after-upstream")
        self._suggest("mode", "or")
        for name, parameter in self.parameters.items():
            note = "" if parameter.required else f"Its default is {as_text(parameter.default) or 'empty'}."
            self.fields[PREFIX + name] = ArgumentField(name, parameter, None, False, note)
        for upstream in upstreams:
            self._add_upstream(upstream)

    def _suggest(self, field: str, value: str) -> None:
        if field not in self.data:
            self.data[field] = value  # type: ignore[index]

    def _add_upstream(self, upstream: Candidate) -> None:
        id = upstream.job.pk
        self.fields[f"statuses-{id}"] = forms.MultipleChoiceField(
            widget=forms.CheckboxSelectMultiple,
            choices=choices(*get_args(FinalStatus)),
            error_messages={"required": f"Choose at least one status of {upstream.job}."},
        )
        if f"shown-{id}" not in self.data:  # Boxes that were unticked are not sent, so this tells them from new ones.
            self._suggest(f"statuses-{id}", "success")
        for name in self.parameters:
            offered = [("", "Not from this job"), *_offers(upstream, name)]
            self.fields[f"map-{id}-{name}"] = forms.ChoiceField(label=name, required=False, choices=offered)
            known = {"outputs": upstream.last_outputs, "arguments": upstream.job.settings.parameters}
            self._suggest(
                f"map-{id}-{name}", next((_path(f"$.{part}", name) for part in known if name in known[part]), "")
            )

    @property
    def sections(self) -> Iterator[tuple[Job, forms.BoundField, list[forms.BoundField]]]:
        for job, _ in self.upstreams:
            yield job, self[f"statuses-{job.pk}"], [self[f"map-{job.pk}-{name}"] for name in self.parameters]

    @property
    def definition(self) -> dict[str, Any]:
        """In the manifest's shape, of what is valid so far. Under AND, what all upstreams map is their key."""
        data = self.cleaned_data
        upstreams: list[dict[str, Any]] = [
            {
                "job": job.address.within(self.job.namespace),
                "statuses": data.get(f"statuses-{job.pk}", []),
                "map": {name: path for name in self.parameters if (path := data.get(f"map-{job.pk}-{name}"))},
            }
            for job, _ in self.upstreams
        ]
        joined = data.get("mode") == "and" and len(upstreams) > 1
        optional = {
            "key": [name for name in self.parameters if joined and all(name in each["map"] for each in upstreams)],
            "within": joined and data.get("within"),
            "arguments": self.arguments,
        }
        given = {"type": "upstream", "job": self.job.name, "mode": data.get("mode"), "upstreams": upstreams}
        return given | {key: value for key, value in optional.items() if value}

    @property
    def gaps(self) -> list[str]:
        """What keeps it from being saved."""
        if not self.upstreams:
            return ["Choose at least one upstream job."]
        if self.errors:
            return [str(error) for errors in self.errors.values() for error in errors]
        maps = [upstream["map"] for upstream in self.definition["upstreams"]]
        enough, whose = (any, "an") if self.cleaned_data["mode"] == "and" else (all, "every")
        return [
            f"Map '{name}' from {whose} upstream, or give it a constant."
            for name, parameter in self.parameters.items()
            if parameter.required and name not in self.arguments and not enough(name in map for map in maps)
        ]


def _offers(upstream: Candidate, parameter: str) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    settings = upstream.job.settings
    expected = _path("$.outputs", parameter)
    unseen = [] if parameter in upstream.last_outputs else [(expected, f"{expected} (not seen yet)")]
    config = {key: value for key, value in settings.public_config.items() if key != "parameters"}
    groups = {
        "Arguments": choices(*(_path("$.arguments", name) for name in settings.parameters)),
        "Last outputs": [*islice(_leaves("$.outputs", upstream.last_outputs), MOST_PATHS), *unseen],
        "Configuration": list(islice(_leaves("$.config", config), MOST_PATHS)),
        "Execution": choices("$.job", "$.status", "$.execution_id"),
    }
    return ((title, options) for title, options in groups.items() if options)


def _leaves(parent: str, mapping: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in mapping.items():
        path = _path(parent, key)
        yield path, f"{path} = {Truncator(as_text(value)).chars(40)}"
        if isinstance(value, dict):
            yield from _leaves(path, value)


def _path(parent: str, key: str) -> str:
    return f"{parent}.{key}" if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) else f"{parent}[{json.dumps(key)}]"
