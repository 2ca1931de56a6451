"""An upstream trigger, put together from drop-downs."""

from collections.abc import Iterator
from functools import cached_property, reduce
from typing import Any, get_args

from django import forms
from django.http import QueryDict

from monitoring.dashboard.forms.argument_field import ArgumentField
from monitoring.dashboard.forms.arguments import PREFIX, ArgumentsForm
from monitoring.dashboard.forms.chain_review import Argument, Feed, Finding
from monitoring.dashboard.forms.items import ITEM, Items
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
        self.items = self._add_items()

    def _add_upstream(self, upstream: Candidate) -> None:
        id, wait = upstream.job.pk, "all" * upstream.waits_for_all
        self.fields[f"statuses-{id}"] = forms.MultipleChoiceField(
            widget=forms.CheckboxSelectMultiple,
            choices=choices(*get_args(FinalStatus)),
            error_messages={"required": f"Choose at least one status of {upstream.job}."},
        )
        if upstream.per_item is not None:
            self.fields[f"wait-{id}"] = forms.ChoiceField(
                label="It runs for each item of a list. Fire",
                required=False,
                choices=[("each", "After each item"), ("all", "Once, when all items have ended")],
            )
        if f"shown-{id}" not in self.given:
            self.given.setdefault(f"statuses-{id}", "success")
        for name, parameter in self.parameters.items():
            offered = [("", "Not from this job"), *upstream.offers(name), (TYPED, "Another output…")]
            self.fields[f"map-{id}-{name}"] = forms.ChoiceField(label=name, required=False, choices=offered)
            suggested = upstream.suggestion(name, parameter, self.given.getlist(f"statuses-{id}"))
            if self.given.get(f"shown-{id}", wait) != wait:  # The paths on offer have changed.
                self.given[f"map-{id}-{name}"] = suggested
            if self.given.setdefault(f"map-{id}-{name}", suggested) == TYPED:
                if_empty = f"Name the output of {upstream.job} that gives '{name}'."
                self._add_typed(f"output-{id}-{name}", f"Output for {name}", if_empty)

    def _add_items(self) -> Items | None:
        lists = dict.fromkeys(path for upstream in self.upstreams for path in upstream.lists())
        offered = [("", "Once"), *((path, f"For each item of {path}") for path in lists)]
        self.fields["for-each"] = forms.ChoiceField(
            label=f"Run {self.job}", required=False, choices=[*offered, (TYPED, "For each item of another output…")]
        )
        if (path := self.given.get("for-each", "")) == TYPED:
            self._add_typed("list", "Output with the list", "Name the output that has the list.")
            path = _typed_path(OUTPUTS, self.given.get("list", ""))
        elif path not in lists:  # Its upstream may have been unticked.
            path = self.given["for-each"] = ""
        if not path:
            return None
        items, gaps = Items(path, self.upstreams), list(filter(self._lacks_value, self.parameters))
        required = [name for name in gaps if self.parameters[name].required]
        offered = [("", "Not from the item"), *items.offers(), (TYPED, "Another field of the item…")]
        for name, parameter in self.parameters.items():
            self.fields[f"item-{name}"] = forms.ChoiceField(label=name, required=False, choices=offered)
            if self.given.get(f"item-{name}") not in dict(offered):
                self.given[f"item-{name}"] = items.suggestion(name, parameter, required == [name]) * (name in gaps)
            if self.given[f"item-{name}"] == TYPED:
                self._add_typed(f"field-{name}", f"Field for {name}", f"Name the item's field that gives '{name}'.")
        return items

    def _add_typed(self, name: str, label: str, if_empty: str) -> None:
        self.fields[name] = forms.CharField(
            label=label,
            help_text="Such as file, or report.file for one inside another.",
            error_messages={"required": if_empty},
        )

    def _lacks_value(self, name: str) -> bool:
        mapped = any(self.given.get(f"map-{upstream.job.pk}-{name}") for upstream in self.upstreams)
        return not mapped and not self.given.get(PREFIX + name)

    def _shown(self, *names: str) -> list[forms.BoundField]:
        return [self[name] for name in names if name in self.fields]

    @property
    def sections(self) -> Iterator[tuple[Candidate, forms.BoundField, list[forms.BoundField]]]:
        for upstream in self.upstreams:
            id = upstream.job.pk
            names = (f"{kind}-{id}-{name}" for name in self.parameters for kind in ("map", "output"))
            yield upstream, self[f"statuses-{id}"], self._shown(f"wait-{id}", *names)

    @property
    def item_fields(self) -> list[forms.BoundField]:
        names = (f"{kind}-{name}" for name in self.parameters for kind in ("item", "field"))
        return self._shown("for-each", "list", *names)

    @cached_property
    def item_map(self) -> dict[str, str]:
        data = self.cleaned_data
        chosen = {name: path for name in self.parameters if (path := data.get(f"item-{name}"))}
        return {
            name: _typed_path(ITEM, data.get(f"field-{name}", "")) if path == TYPED else path
            for name, path in chosen.items()
        }

    @property
    def joined(self) -> bool:
        return self.cleaned_data.get("mode") == "and" and len(self.upstreams) > 1

    @cached_property
    def mapped(self) -> list[Argument]:
        """Each parameter, with what gives it a value so far."""
        found = []
        for name, parameter in self.parameters.items():
            feeds = [feed for upstream in self.upstreams if (feed := self._feed(upstream, name))]
            from_all, item_path = len(feeds) == len(self.upstreams), self.item_map.get(name, "")
            found.append(Argument(name, parameter, feeds, self.arguments.get(name), from_all, item_path))
        return found

    def _feed(self, upstream: Candidate, name: str) -> Feed | None:
        data, id = self.cleaned_data, upstream.job.pk
        path = data.get(f"map-{id}-{name}")
        if typed := path == TYPED:
            path = _typed_path(upstream.outputs, data.get(f"output-{id}-{name}", ""))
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
                **({"wait": "all"} if upstream.waits_for_all else {}),
            }
            for upstream in self.upstreams
        ]
        optional = {
            "key": [name for name, paired in self.pairings.items() if paired],
            "within": self.joined and data.get("within"),
            "arguments": self.arguments,
            "for_each": self.items and self.items.path,
            "map": self.item_map,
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
        findings = [found for each in self.mapped for found in each.review(self.joined, keys.get(each.name, False))]
        return [*findings, *self._review_items(self.items)] if self.items else findings

    def _review_items(self, items: Items) -> Iterator[Finding]:
        yield from items.review(self.joined)
        if not self.item_map:
            yield Finding("No argument comes from the item, so all its runs would be alike.", blocks=False)
        for name, path in self.item_map.items():
            if cause := items.misfit(path, self.parameters[name]):
                yield Finding(f"{path} does not fit: '{name}' {cause}.")


def _typed_path(parent: str, text: str) -> str:
    """The path of what the user has named, with or without its parent's path in front."""
    names = text.strip().removeprefix("$.").removeprefix(f"{parent.removeprefix('$.')}.")
    return names and reduce(path_to, names.split("."), parent)
