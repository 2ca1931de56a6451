"""The base for trigger types that read from outside. A poll takes a cursor, and returns events and the next cursor.

A worker runs the poll. Its events and its cursor are committed together, so a lost or outdated poll changes nothing and
is simply run again.
"""

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, ClassVar, NamedTuple, Protocol

from triggerhub.sources.profiles import Profile
from triggerhub.sources.settings import SourceSettings
from triggerhub.triggers.base import TriggerSettings
from triggerhub.triggers.timing import Due, Step, Timer
from triggerhub.values.durations import Period
from triggerhub.values.statuses import Reason

type Cursor = dict[str, Any]
"""JSON. It is empty at the first poll."""


class StoredProfile(Protocol):
    @property
    def id(self) -> int: ...
    @property
    def value(self) -> Profile: ...


class Profiles(Protocol):
    """The profiles of the trigger's source, which all triggers on that source share."""

    def get(self, id: int | None) -> StoredProfile | None: ...

    def current(self, reuse_for: timedelta) -> StoredProfile: ...


class Notes(Protocol):
    """Texts by key, for what is too large for a cursor. Only those that change are written."""

    def get(self, keys: Collection[str]) -> dict[str, str]: ...

    def some(self, most: int) -> dict[str, str]: ...


@dataclass(slots=True)
class PollContext:
    cursor: Cursor
    stop: threading.Event
    secrets: dict[str, str]
    """The trigger's own."""
    source_name: str | None
    source: SourceSettings | None
    source_secrets: dict[str, str]
    profiles: Profiles
    notes: Notes
    now: Callable[[], datetime]
    started_at: datetime
    """When the trigger was saved with an empty cursor."""


@dataclass(slots=True)
class Found:
    """One event of a poll."""

    id: str
    payload: Any
    details: dict[str, Any] = field(default_factory=dict)
    """Stored with its decision."""
    mark: Any = None
    """JSON that `after_run` gets back. A refused event without one is decided again after the next edit."""
    skip: tuple[Reason, str] | None = None
    """If set, the event is recorded as skipped, with this reason and message."""


class Polled(NamedTuple):
    cursor: Cursor
    found: Sequence[Found] = ()
    message: str = ""
    """For the trigger's page, when nothing was found."""
    more: bool = False
    """There is more to read, so the next poll starts at once."""
    again_at: datetime | None = None
    """The next poll starts no later than this."""
    notes: Mapping[str, str | None] = frozendict()
    """The notes to change, by keys of up to 32 characters. None removes one."""


class Polling(TriggerSettings):
    polls_while_busy: ClassVar[bool] = True
    """If false, it is not polled while it runs, cools down or holds an event."""

    every: Period
    """The time between checks."""

    def poll(self, context: PollContext) -> Polled:
        """Read on a worker. After NotReady it is tried again soon; any other error is a failed check."""
        raise NotImplementedError

    def after_run(self, cursor: Cursor, mark: Any, succeeded: bool, may_repeat: bool) -> Cursor:
        """The cursor after a marked event has ended. It `may_repeat` after a refusal, or an error of its job."""
        return cursor

    def profiles_in(self, cursor: Cursor) -> set[int]:
        """The stored profiles that it still needs."""
        return set()

    def waits_at(self, cursor: Cursor) -> str:
        """The end of the sentence "It ...", for the time between two polls."""
        return f"waits for {self.awaited()}"

    @property
    def cursor_scope(self) -> object:
        """Equal for two definitions of this type, on one source, that can use each other's cursor."""
        return None

    def arm(self, now: datetime, trigger_id: int) -> Timer:
        return Timer(now)

    def fall_due(self, due: Due) -> Step:
        return Step(Timer(due.now + self.every), starts_poll=True)
