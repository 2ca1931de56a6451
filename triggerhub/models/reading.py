"""Settings from stored specs. Reading never raises: a spec that no longer parses gives a stand-in that says why."""

from datetime import datetime
from typing import Any

from triggerhub.jobs import KINDS, JobSettings
from triggerhub.jobs.run import Context, JobError, Outcome
from triggerhub.sources.errors import SourceError
from triggerhub.sources.settings import SourceSettings
from triggerhub.triggers import TYPES, TriggerSettings
from triggerhub.triggers.topics import Heard
from triggerhub.values.calendars import CalendarSettings
from triggerhub.values.clock import rfc3339
from triggerhub.values.errors import Invalid
from triggerhub.values.events import Event, Notice, Sender
from triggerhub.values.pools import PoolSettings
from triggerhub.values.specs import load, shape_in
from triggerhub.values.statuses import Reason
from triggerhub.values.unreadable import Unreadable


class UnreadableTrigger(Unreadable, TriggerSettings):
    """Accepts every notice that it subscribed to, so that the gate records a refusal for each event."""

    def hear(self, notice: Notice[Any], namespace: str) -> Heard:
        return Heard({})

    def hears(self, name: str) -> bool:
        return True

    def missed(self, first: datetime, before: datetime, trigger_id: int) -> list[Event]:
        """Only its first slot is known, so they are not counted."""
        start = rfc3339(first)
        verdict = Reason.MISSED, f"The slots from {start} on were missed, because its definition could not be read."
        details = {"first": start}
        return [
            Event(self.type, trigger_id, id=f"missed:{start}", sender=Sender.CLOCK, verdict=verdict, details=details)
        ]

    def summary(self) -> str:
        return self.unreadable


class UnreadableJob(Unreadable, JobSettings):
    """Its executions fail, and keep every argument for a redrive."""

    def complete_arguments(self, values: dict[str, Any]) -> dict[str, Any]:
        return values

    def run(self, context: Context) -> Outcome:
        raise JobError(self.unreadable)


class UnreadableSource(Unreadable, SourceSettings):
    @property
    def secret_names(self) -> set[str]:
        """Raises. Everything that opens a source reads this first, and so gets the error."""
        raise SourceError(self.unreadable)


class UnreadablePool(Unreadable, PoolSettings):
    """Has no room, so its executions wait until it is saved again."""


class UnreadableCalendar(Unreadable, CalendarSettings):
    """Those who name it keep their copy of it."""

    def summary(self) -> str:
        return self.unreadable


def read_trigger(spec: str) -> TriggerSettings:
    try:
        return load(spec, TYPES)
    except Invalid as error:
        return UnreadableTrigger.of("trigger", shape_in(spec, TYPES), error, type="unreadable")


def read_job(spec: str) -> JobSettings:
    try:
        return load(spec, KINDS)
    except Invalid as error:
        return UnreadableJob.of("job", shape_in(spec, KINDS), error, kind="unreadable")


def read_source(spec: str) -> SourceSettings:
    try:
        return load(spec, SourceSettings)
    except Invalid as error:
        return UnreadableSource.of("source", shape_in(spec, SourceSettings), error)


def read_pool(spec: str) -> PoolSettings:
    try:
        return load(spec, PoolSettings)
    except Invalid as error:
        return UnreadablePool.of("pool", shape_in(spec, PoolSettings), error, size=1)


def read_calendar(spec: str) -> CalendarSettings:
    try:
        return load(spec, CalendarSettings)
    except Invalid as error:
        return UnreadableCalendar.of("calendar", shape_in(spec, CalendarSettings), error)
