"""Works out an event's arguments, from the trigger that received it up through any joins. It writes nothing."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from triggerhub.engine.runs import groups
from triggerhub.engine.store.verdict import Verdict, refused, skipped
from triggerhub.jobs import JobSettings
from triggerhub.models import Decision, Trigger, TriggerKey
from triggerhub.triggers import TriggerSettings
from triggerhub.values import fan_out
from triggerhub.values.data import short_hash, whole_as_int
from triggerhub.values.errors import suggest
from triggerhub.values.events import Event
from triggerhub.values.parameters import ArgumentError, accept_values
from triggerhub.values.paths import extract, matches
from triggerhub.values.statuses import Reason

type WaitingAt = Callable[[Trigger, str], list[Decision]]


class OpenJoin(NamedTuple):
    """The join at which an event has to wait, with the events that already wait there."""

    trigger: Trigger
    input: str
    key: str
    waiting: dict[str, Decision]
    missing: list[str]


class Derived(NamedTuple):
    values: Mapping[str, Any] = frozendict()
    joined: Sequence[Decision] = ()
    """The waiting events whose join this event completes."""
    superseded: Sequence[Decision] = ()
    open_join: OpenJoin | None = None
    problem: Verdict | None = None
    """Why it stopped: a filter, or an invalid argument."""
    items: list[dict[str, Any]] | None = None
    """With `for_each`: the values that differ for each item."""
    kept: bool = False
    """True if its trigger is paused. The event's own values are stored, so that it can be run later."""
    key: TriggerKey | None = None
    """The event's key, if its trigger has `per`."""

    @property
    def runs(self) -> int:
        return len(self.items) if self.items else 1


def derive(event: Event, lineage: Sequence[Trigger], job: JobSettings, waiting_at: WaitingAt) -> Derived:
    return _walked(_Walk(event, lineage[-1], job, waiting_at), lambda walk: walk.up(lineage))


def derive_own(event: Event, lineage: Sequence[Trigger], job: JobSettings) -> Derived:
    """Derive only the event's own arguments, without joining it to others."""
    return _walked(_Walk(event, lineage[-1], job, lambda join, key: []), lambda walk: walk.enter(lineage[0]))


def _walked(walk: _Walk, steps: Callable[[_Walk], None]) -> Derived:
    problem = None
    try:
        steps(walk)
    except _Filtered as error:
        problem = skipped(Reason.FILTERED, str(error))
    except ArgumentError as error:
        problem = refused(Reason(error.reason), str(error))
    return Derived(walk.values, walk.joined, walk.superseded, walk.open_join, problem, None if problem else walk.items)


class _Filtered(Exception):
    pass


class _Walk:
    def __init__(self, event: Event, root: Trigger, job: JobSettings, waiting_at: WaitingAt) -> None:
        self.event, self.job, self.waiting_at = event, job, waiting_at
        self.batch = root.settings.batch
        self.values: dict[str, Any] = {}
        self.items = event.items
        self.joined: list[Decision] = []
        self.superseded: list[Decision] = []
        self.open_join: OpenJoin | None = None

    def up(self, lineage: Sequence[Trigger]) -> None:
        event, leaf = self.event, lineage[0]
        self.enter(leaf)
        if not event.direct and not self._join(leaf, event.input):
            return
        self.values = self._accept(leaf.settings.arguments) | self.values
        for child, parent in pairwise(lineage):
            if not self._join(parent, child.input_name):
                return
            own = self._accept(self._map(parent, self.values))
            self.values = self._accept(parent.settings.arguments) | self.values | own
        if self.joined and self.items is None and (path := lineage[-1].settings.for_each):
            raise ArgumentError(f"No input of the join has {path} for for_each.", "missing_argument")
        # After a join, an earlier event may be at fault, so the error becomes a dead letter later instead.
        if self.joined:
            return
        if self.items is None:
            self.job.complete_arguments(self.values)
        else:
            groups.arguments_of(self.job, self.values, self.items)

    def enter(self, leaf: Trigger) -> None:
        event, parameters = self.event, self.job.parameters
        for name in event.arguments.keys() - parameters.keys():
            # The trigger may supply a value that is no parameter, because only a join needs it.
            if not event.mapped and name not in leaf.settings.supplied():
                raise ArgumentError(f"The job has no parameter {name[:100]!r}{suggest(name[:100], parameters)}")
        mapped = {}
        if not (event.mapped or (event.direct and event.payload is None)):
            mapped = self._map(leaf, event.payload)
            if leaf.settings.children and isinstance(event.payload, dict):  # Fired with its inputs' values.
                mapped = {name: value for name, value in event.payload.items() if name in parameters} | mapped
        self.values = self._accept(mapped | event.arguments, event.from_text)

    def _map(self, trigger: Trigger, payload: Any) -> dict[str, Any]:
        own = trigger.settings
        if own.when and not matches(own.when, payload):
            raise _Filtered(f"The payload does not match {own.when}")
        if own.for_each:
            self._map_items(own, own.for_each, payload)
        fields = own.mapping(self.event.input)
        return extract({name: field for name, field in fields.items() if name not in self.event.arguments}, payload)

    def _map_items(self, own: TriggerSettings, path: str, payload: Any) -> None:
        found = fan_out.list_at(path, payload)
        if found is None:
            if own.join and not own.children and not self.event.direct:  # Another input of the join may bring the list.
                return
            raise ArgumentError(f"The event has no {path} for for_each.", "missing_argument")
        fields = {name: field for name, field in own.item_map.items() if name not in self.event.arguments}
        self.items = []
        for index, item in enumerate(found):
            try:
                self.items.append(self._accept(fan_out.values_of(fields, index, item), self.event.from_text))
            except ArgumentError as error:
                raise fan_out.item_error(index, error) from None

    def _accept(self, values: dict[str, Any], from_text: bool = False) -> dict[str, Any]:
        values = self.batch.listed(values, from_text) if self.batch else values
        return accept_values(self.job.parameters, values, from_text)

    def _join(self, trigger: Trigger, input: str) -> bool:
        """Join the event at this trigger. Returns False if it has to wait for other inputs."""
        join = trigger.settings.join
        if join is None:
            return True
        self.job.check_some_arguments(self.values)
        key = short_hash([whole_as_int(self.values.get(name)) for name in join.key])
        waiting = {decision.join_input: decision for decision in self.waiting_at(trigger, key)}
        self.superseded += [waiting[input]] if input in waiting else []
        if missing := [name for name in join.inputs if name != input and name not in waiting]:
            self.open_join = OpenJoin(trigger, input, key, waiting, missing)
            return False
        others = sorted((decision for name, decision in waiting.items() if name != input), key=lambda other: other.id)
        self.joined += others
        if self.items is None:
            self.items = next((other.items for other in reversed(others) if other.items is not None), None)
        self.values = {name: value for other in others for name, value in other.arguments.items()} | self.values
        return True
