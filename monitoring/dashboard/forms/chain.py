"""An upstream trigger, put together from drop-downs."""

from collections.abc import Iterator
from functools import cached_property, reduce
from typing import Any, get_args

from django import forms
from django.http import QueryDict

from monitoring.dashboard.forms.argument_field import ArgumentField
from monitoring.dashboard.forms.arguments import PREFIX, ArgumentsForm
from monitoring.dashboard.forms.chain_review import Argument, Feed, Finding
from monitoring.dashboard.forms.upstreams import OUTPUTS, Candidate, path_to
from triggerhub.ledger.filters import choices
from triggerhub.models import Job
from triggerhub.triggers.upstream import FinalStatus
from triggerhub.values.placeholders import as_text

TYPED = "typed"


class ChainForm(ArgumentsForm):
    """Browsers do not send unticked boxes, so a hidden `shown-` field tells them apart from boxes not yet shown."""

    name = forms.CharField(label="Name")
    mode = forms.ChoiceField(
        widget=forms.RadioSelect,
        choices=[("or", "OR: each time any of them ends"), ("and", "AND: once, when all of them have ended")],
    )
    within = forms.CharField(
        required=False, help_text="Such as 6h. An upstream that ended longer ago no longer counts."
    )

    def __init__(self, data: QueryDict, job: Job, upstreams: list[Candidate]) -> None:
        self.given = data.copy()
        super().__init__(self.given)
        self.job, self.upstreams, self.parameters = job, upstreams, job.settings.parameters
        self.given.setdefault("name", f"{job.name[:85]}-after-upstream")
        self.given.setdefault("mode", "or")
        for name, parameter in self.parameters.items():
            note = "" if parameter.required else f"Its default is {as_text(parameter.default) or 'empty'}."
            self.fields[PREFIX + name] = ArgumentField(name, parameter, None, False, note)
        for upstream in upstreams:
            self._add_upstream(upstream)

    def _add_upstream(self, upstream: Candidate) -> None:
        id = upstream.job.pk
        self.fields[f"statuses-{id}"] = forms.MultipleChoiceField(
            widget=forms.CheckboxSelectMultiple,
            choices=choices(*get_args(FinalStatus)),
            error_messages={"required": f"Choose at least one status of {upstream.job}."},
        )
        if f"shown-{id}" not in self.given:
            self.given.setdefault(f"statuses-{id}", "success")
        for name, parameter in self.parameters.items():
            offered = [("", "Not from this job"), *upstream.offers(name), (TYPED, "Another output…")]
            self.fields[f"map-{id}-{name}"] = forms.ChoiceField(label=name, required=False, choices=offered)
            suggested = upstream.suggestion(name, parameter, self.given.getlist(f"statuses-{id}"))
            if self.given.setdefault(f"map-{id}-{name}", suggested) == TYPED:
                self.fields[f"output-{id}-{name}"] = forms.CharField(
                    label=f"Output for {name}",
                    help_text="Such as file, or report.file for one inside another.",
                    error_messages={"required": f"Name the output of {upstream.job} that gives '{name}'."},
                )

    @property
    def sections(self) -> Iterator[tuple[Job, forms.BoundField, list[forms.BoundField]]]:
        for job, _ in self.upstreams:
            names = [f"{kind}-{job.pk}-{name}" for name in self.parameters for kind in ("map", "output")]
            yield job, self[f"statuses-{job.pk}"], [self[name] for name in names if name in self.fields]

    @property
    def joined(self) -> bool:
        return self.cleaned_data.get("mode") == "and" and len(self.upstreams) > 1

    @cached_property
    def mapped(self) -> list[Argument]:
        """Each parameter, with what gives it a value so far."""
        found = []
        for name, parameter in self.parameters.items():
            feeds = [feed for upstream in self.upstreams if (feed := self._feed(upstream, name))]
            found.append(Argument(name, parameter, feeds, self.arguments.get(name), len(feeds) == len(self.upstreams)))
        return found

    def _feed(self, upstream: Candidate, name: str) -> Feed | None:
        data, id = self.cleaned_data, upstream.job.pk
        path = data.get(f"map-{id}-{name}")
        if typed := path == TYPED:
            output = data.get(f"output-{id}-{name}", "").removeprefix("$.").removeprefix("outputs.")
            path = output and reduce(path_to, output.split("."), OUTPUTS)
        return Feed(upstream, data.get(f"statuses-{id}", []), path, typed) if path else None

    @cached_property
    def pairings(self) -> dict[str, bool]:
        """Under AND: each argument that every upstream maps, and whether it is a join key."""
        shown, ticked = self.given.getlist("shown-key"), self.given.getlist("key")
        return {
            argument.name: argument.name in ticked if argument.name in shown else argument.may_pair
            for argument in self.mapped
            if self.joined and argument.from_all
        }

    @property
    def definition(self) -> dict[str, Any]:
        """The trigger as a manifest would define it, from the fields that are valid so far."""
        data = self.cleaned_data
        upstreams = [
            {
                "job": upstream.job.address.within(self.job.namespace),
                "statuses": data.get(f"statuses-{upstream.job.pk}", []),
                "map": dict(self._map(upstream)),
            }
            for upstream in self.upstreams
        ]
        optional = {
            "key": [name for name, paired in self.pairings.items() if paired],
            "within": self.joined and data.get("within"),
            "arguments": self.arguments,
        }
        given = {"type": "upstream", "job": self.job.name, "mode": data.get("mode"), "upstreams": upstreams}
        if self.joined and self.given.get("any-with-any"):
            given["key"] = []
        return given | {key: value for key, value in optional.items() if value}

    def _map(self, upstream: Candidate) -> Iterator[tuple[str, Any]]:
        """An output with a constant beside it is optional: the constant stands in when a run lacks it."""
        for name in self.parameters:
            if feed := self._feed(upstream, name):
                optional = name in self.arguments and feed.path.startswith(OUTPUTS)
                yield name, {"path": feed.path, "optional": True} if optional else feed.path

    @property
    def findings(self) -> list[Finding]:
        """The errors that prevent saving or, if there are none, the reasons why it might never fire."""
        if not self.upstreams:
            return [Finding("Choose at least one upstream job.")]
        if self.errors:
            return [Finding(str(error)) for errors in self.errors.values() for error in errors]
        keys = self.pairings
        return [found for each in self.mapped for found in each.review(self.joined, keys.get(each.name, False))]
