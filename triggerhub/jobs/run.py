"""What a job is given when it runs, and what it gives back."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator

from triggerhub.jobs.log import Log
from triggerhub.sources.settings import SourceSettings
from triggerhub.values.data import canonical, check_storable, storable_text
from triggerhub.values.durations import format_duration
from triggerhub.values.masked_outputs import MASKED_OUTPUTS
from triggerhub.values.statuses import Status
from triggerhub.values.tracing import Trace, trace_in

MAX_OUTPUT_BYTES = 256 * 1024
MAX_ERROR_LENGTH = 2000
LONGEST_WAIT = timedelta(days=1)
# Keys of `resume` that start with $ are internal, and are not outputs.
WAITS_FOR = "$waits_for"  # What it waits for now, if that differs from the default of its kind.
SEALED = "$sealed"  # In a stored `resume` that held a secret: the original, encrypted, and what was masked.


@dataclass(slots=True)
class Outcome:
    status: Status
    """A final status, or WAITING."""
    outputs: dict[str, Any] = field(default_factory=dict)
    error: str = ""
    details: dict[str, Any] = field(default_factory=dict)
    events: dict[str, str] = field(default_factory=dict)
    """Hub events to emit, each with its message."""
    conclusive: bool = False
    """True for a failure that is the job's answer, such as a failed check. It is neither retried nor a dead letter."""
    work_done: bool = False
    """True for a failure that came after the work, such as an unusable result. It is a dead letter, with no retry."""
    interrupted: bool = False
    """A failure that a worker's shutdown caused, and not the job."""
    resume_in: float = 0
    """When waiting: the seconds until the job is run again, with `resume` in its context."""
    resume: dict[str, Any] | None = None
    retry_after: float = 0
    """For a failure: the least number of seconds until another attempt."""

    @property
    def may_repeat(self) -> bool:
        return not (self.conclusive or self.work_done)

    def add_earlier_outputs(self, resume: dict[str, Any]) -> None:
        """For a callback: the outputs from before the wait count too."""
        self.outputs = {name: value for name, value in resume.items() if not name.startswith("$")} | self.outputs
        if sealed := resume.get(SEALED):
            self.details[MASKED_OUTPUTS] = sorted({*sealed[MASKED_OUTPUTS], *self.details.get(MASKED_OUTPUTS, ())})


class Call(NamedTuple):
    """The result of a waiting attempt, with that attempt's `callback.token`."""

    execution_id: str
    token: str
    outcome: Outcome
    log: str = ""


class Inbox(NamedTuple):
    """Where a job kind delivers the results that it receives on a thread of its own."""

    name: str
    """The same in every process of this hub, and different in any other hub."""
    deliver: Callable[[Sequence[Call]], None]
    """Stores the results, and returns when that is done."""


class JobError(ValueError):
    """Fails the attempt with this message."""


class Stopped(Exception):
    pass


@dataclass(slots=True)
class Context:
    execution_id: str
    attempt: int
    arguments: dict[str, Any]
    values: dict[str, Any]
    """For placeholders: the arguments, secrets.*, execution.* and callback.*."""
    log: Log
    stop: threading.Event
    timeout: timedelta | None
    environment: frozendict[str, str]
    started: float
    """When the attempt began, on this worker's monotonic clock. It may have begun on another worker."""
    details: dict[str, Any] = field(default_factory=dict)
    """The details that earlier attempts saved."""
    resume: dict[str, Any] | None = None
    source: SourceSettings | None = None
    source_secrets: dict[str, str] = field(default_factory=dict)
    inbox: Inbox | None = None
    """Set only for a job that waits."""

    @property
    def trace(self) -> Trace:
        return trace_in(self.details)

    def seconds_left(self, default: timedelta) -> float:
        return self.started + (self.timeout or default).total_seconds() - time.monotonic()

    def with_at_least(self, time_left: timedelta) -> Context:
        """A copy with at least this much time left, to check on remote work that may have ended during downtime."""
        if not self.timeout:
            return self
        missing = min(time_left, self.timeout).total_seconds() - self.seconds_left(self.timeout)
        return replace(self, started=self.started + max(0, missing))

    def check(self, default: timedelta | None = None) -> None:
        """Raise if the attempt was stopped or is out of time."""
        if self.stop.is_set():
            raise Stopped
        if (timeout := self.timeout or default) and self.seconds_left(timeout) <= 0:
            raise JobError(f"Timed out after {format_duration(timeout, ' ')}.")

    def wait(self, resume: dict[str, Any], every: timedelta | None = None) -> Outcome:
        """Free the worker's thread until the next check is due, or the wait times out."""
        self.check(LONGEST_WAIT)
        seconds = min(self.seconds_left(LONGEST_WAIT), (every or timedelta.max).total_seconds())
        return Outcome(Status.WAITING, resume=resume, resume_in=seconds)


def check_outputs(outputs: Any) -> dict[str, Any]:
    if not isinstance(outputs, dict):
        raise JobError("The outputs must be a JSON object.")
    try:
        check_storable(outputs)
    except ValueError as error:
        raise JobError(f"The outputs cannot be stored: a value {error}.") from None
    if outputs and len(canonical(outputs).encode()) > MAX_OUTPUT_BYTES:
        raise JobError(f"The outputs are too large: more than {MAX_OUTPUT_BYTES // 1024} KiB.")
    return outputs


Outputs = Annotated[dict[str, Any], AfterValidator(check_outputs)]
Cause = Annotated[str, AfterValidator(lambda text: storable_text(text[:MAX_ERROR_LENGTH]))]
