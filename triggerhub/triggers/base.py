"""The methods through which the engine works with every type of trigger. Each type overrides those that it needs."""

from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import model_validator

from triggerhub.triggers.common_keys import CommonKeys, WhenBusy
from triggerhub.triggers.timing import Due, Step, Timer
from triggerhub.triggers.topics import Heard, Topic
from triggerhub.values import fan_out
from triggerhub.values.events import Event, Notice, Sender
from triggerhub.values.names import Address
from triggerhub.values.paths import Mapped
from triggerhub.values.registry import Registry
from triggerhub.values.settings import Misplaced, policy


class Join(NamedTuple):
    inputs: tuple[str, ...]
    key: tuple[str, ...]
    within: timedelta | None


class TriggerSettings(CommonKeys):
    color: ClassVar[str]
    default_cooldown: ClassVar[float] = 0
    recurs: ClassVar[bool] = False
    """True if it will fire again by itself, so that one failed attempt is not a dead letter."""
    needs_source: ClassVar[bool] = False
    may_loop: ClassVar[bool] = False
    """True if it can form a cycle that saving cannot detect, so that its chains are checked for branching."""

    @property
    def outside_sender(self) -> Sender:
        """Who sends the events that reach it from outside."""
        return Sender.CALLER

    @property
    def uses_source(self) -> bool:
        return self.needs_source

    @property
    def reads_as_worker(self) -> bool:
        """Whether it names files for a worker to read, which takes the same role as defining a source."""
        return False

    def anchored(self, folder: Path) -> Self:
        """With relative paths starting at this folder."""
        return self

    @property
    def cooldown(self) -> timedelta:
        return timedelta(seconds=self.default_cooldown if self.cooldown_seconds is None else self.cooldown_seconds)

    @property
    def busy_policy(self) -> WhenBusy:
        return self.when_busy or ("hold" if self.cooldown else "allow")

    @cached_property
    def join(self) -> Join | None:
        """The inputs that must all have fired, if it waits for several."""
        return None

    @property
    def children(self) -> Mapping[str, TriggerSettings]:
        return {}

    @property
    def calendar_names(self) -> list[str]:
        return [name for child in self.children.values() for name in child.calendar_names]

    @cached_property
    def event_map(self) -> dict[str, Mapped]:
        """The part of `map` that reads the payload itself."""
        return fan_out.of_event(self.map) if self.for_each else self.map

    @cached_property
    def item_map(self) -> dict[str, Mapped]:
        return fan_out.of_item(self.map) if self.for_each else {}

    @model_validator(mode="after")
    @policy
    def _check_fan_out(self) -> Self:
        for name, field in self.map.items() if self.for_each else ():
            if problem := fan_out.problem_with(field.path):
                raise Misplaced(f"map.{name}", problem)
        if self.for_each and self.limits.max_concurrency:
            raise Misplaced("limits.max_concurrency", "set this on the job, which is what limits items")
        return self

    def mapping(self, input: str = "") -> Mapping[str, Mapped]:
        return self.event_map

    def mapped_names(self) -> Iterator[tuple[str, str]]:
        """The place and name of each argument that it maps."""
        return (("map", name) for name in self.map)

    @property
    def lacks_key(self) -> bool:
        """Whether it joins inputs without saying which of their events belong together."""
        return False

    def jobs_by_input(self) -> dict[str, list[str]]:
        """The upstream jobs behind each of its inputs."""
        return {
            name: [job for _, node in child.tree("") for job in node.upstream_jobs()]
            for name, child in self.children.items()
        }

    @property
    def key_names(self) -> list[str]:
        """The arguments on which its inputs must agree."""
        return []

    def supplied(self) -> dict[str, bool]:
        """The arguments that it gives, each with whether every firing has it."""
        return supplied_by({**self.mapping(), **self.item_map}) | dict.fromkeys(self.arguments, True)

    def supplied_by_input(self, input: str) -> Collection[str]:
        return self.supplied()

    def upstream_jobs(self) -> list[str]:
        return []

    def topics(self, namespace: str) -> list[Topic]:
        return []

    def foreign_namespaces(self) -> set[str]:
        """Other namespaces whose events it hears; whoever saves it must be able to see them."""
        return set()

    @property
    def timing(self) -> object:
        """Equal for two definitions that are due at the same times."""
        return None

    @property
    def zone_of_slots(self) -> str | None:
        return None

    def arm(self, now: datetime, trigger_id: int) -> Timer:
        """When it first comes due, if it starts now."""
        return Timer()

    def rearm(self, timer: Timer, now: datetime, trigger_id: int) -> Timer:
        """When it comes due, now that its calendars have changed."""
        return timer

    def expected_by(self, since: datetime, every: timedelta, slot: datetime | None) -> datetime:
        """When a success is overdue if one is expected this often. `slot` is any of its own, if it has slots."""
        deadline = since + every
        opens = self.window.next_open(deadline) if self.window else deadline
        return opens + every if opens > deadline else deadline

    def fall_due(self, due: Due) -> Step:
        return Step(Timer())

    def missed(self, first: datetime, before: datetime, trigger_id: int) -> list[Event]:
        """The events that record its slots from `first` up to `before` as missed."""
        return []

    def rewound(self, timer: Timer, now: datetime, trigger_id: int) -> Timer:
        """Its timer after the clock has been set back."""
        return self.arm(now, trigger_id)

    def hear(self, notice: Notice, namespace: str) -> Heard | None:
        """Respond to one of the hub's own events under its topics, or return None. `namespace` is the trigger's."""
        return None

    def hears(self, name: str) -> bool:
        """Whether it takes an event of this name from a caller."""
        return False

    def fired_by_hand(
        self, event: Event, namespace: str, now: Callable[[], datetime], last_success_slot: datetime | None
    ) -> Event:
        """Complete an event that was fired by hand with what a real event of this type would have."""
        return event

    @property
    def secret_names(self) -> set[str]:
        """Stored secrets that it needs."""
        return set()

    def generated_secret(self, name: str) -> str | None:
        """The name of a secret that the hub makes for the trigger of this name."""
        return None

    @property
    def unauthenticated(self) -> bool:
        """Whether anyone who reaches the hub can fire it."""
        return False

    def endpoint(self, address: Address) -> dict[str, Any] | None:
        """Where and how callers reach it, if they do. Its `paths` are relative to the hub's address."""
        return None

    def warnings(self, now: datetime) -> list[str]:
        """Warnings to show when it is saved."""
        return []

    def summary(self) -> str:
        """When it fires, in a few words."""
        raise NotImplementedError

    def awaited(self) -> str:
        """The end of the sentence "It waits for ...", for a trigger that is not timed."""
        return "an event"

    def tree(self, name: str) -> Iterator[tuple[str, TriggerSettings]]:
        """Itself and everything below it, parents first, by dotted name."""
        yield name, self
        for child_name, child in self.children.items():
            yield from child.tree(f"{name}.{child_name}")


def generated_name(trigger_name: str) -> str:
    """The name of a trigger's generated secret. Users' names cannot contain a dot, so they never clash with it."""
    return f"{trigger_name}.token"


def color_of(type: str) -> str:
    """History and stored rows can name a type that this version lacks."""
    return TYPES[type].color if type in TYPES else "gray"


def supplied_by(mapping: Mapping[str, Mapped]) -> dict[str, bool]:
    return {name: not field.optional for name, field in mapping.items()}


TYPES = Registry[TriggerSettings]("type")
