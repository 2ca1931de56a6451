"""The manifest keys that every type of trigger takes."""

from typing import Annotated, Any, Literal

from pydantic import Field

from triggerhub.values.durations import Duration, Period, Seconds
from triggerhub.values.gathering import Batch, Debounce
from triggerhub.values.headings import Heading
from triggerhub.values.limits import Count, Limits
from triggerhub.values.names import Name, Reference
from triggerhub.values.paths import Filter, Mapped
from triggerhub.values.paths import Path as JsonPath
from triggerhub.values.settings import Settings
from triggerhub.values.window import Window

WhenBusy = Literal["hold", "latest", "skip", "allow"]

# The keys of a trigger that say how its job is paced. Inside a composite they belong to the outermost one.
PACING_KEYS = (
    *("limits", "cooldown_seconds", "cooldown_on_failure", "max_cooldown", "when_busy", "when_disabled"),
    *("per", "debounce", "batch"),
    *("delay", "window", "expect_every", "pause_after_failures"),
)


class CommonKeys(Settings):
    type: str
    job: Reference | None = None
    """The job that it starts."""
    source: Annotated[Reference | None, Heading.DATA] = None
    """Its source; left out, the job's."""
    description: str = ""
    """What it is for."""
    enabled: bool = True
    """Whether it fires. In a manifest this takes effect only when the value changes."""
    arguments: Annotated[dict[Name, Any], Heading.ARGUMENTS] = {}
    """Constant arguments for the job."""
    map: Annotated[dict[Name, Mapped], Heading.ARGUMENTS] = {}
    """Arguments taken from the event's payload, by JSONPath."""
    for_each: Annotated[JsonPath | None, Heading.ARGUMENTS] = None
    """A JSONPath to a list. The job runs for each item, and `map` sees `item`, `index` and `event`."""
    when: Annotated[Filter | None, Heading.ARGUMENTS] = None
    """A JSONPath filter that the payload must pass, such as $.ref == 'refs/heads/main'."""
    limits: Annotated[Limits, Heading.LIMITS] = Field(default_factory=Limits)
    """May narrow the job's limits."""
    cooldown_seconds: Annotated[Seconds | None, Heading.COOLDOWN] = None
    """The rest after an execution ends: 300 for webhook, data_change and composite triggers, otherwise 0."""
    cooldown_on_failure: Annotated[bool, Heading.COOLDOWN] = True
    """Whether a failure starts a cooldown too. It doubles with each failure in a row."""
    max_cooldown: Annotated[Seconds, Heading.COOLDOWN] = 3600
    """The longest cooldown after failures, in seconds."""
    when_busy: Annotated[WhenBusy | None, Heading.COOLDOWN] = None
    """What becomes of an event during a cooldown or an execution: hold it, keep the latest, skip it, or allow it."""
    per: Annotated[list[Name], Heading.COOLDOWN] = []
    """Parameters for each value of which the cooldown, `when_busy` and `max_concurrency` count separately."""
    when_disabled: Annotated[Literal["refuse", "hold"], Heading.TIMING] = "refuse"
    """What becomes of an event while the trigger is paused."""
    delay: Annotated[Duration | None, Heading.TIMING] = None
    """How long to hold each event."""
    debounce: Annotated[Debounce | None, Heading.TIMING] = None
    """Run once, with the newest event, when none has come for a while."""
    batch: Annotated[Batch | None, Heading.TIMING] = None
    """Run once for many events."""
    window: Annotated[Window | None, Heading.TIMING] = None
    """Events are held until this window opens."""
    expect_every: Annotated[Period | None, Heading.FAILURES] = None
    """The trigger is overdue when no execution has succeeded for this long."""
    pause_after_failures: Annotated[Count | None, Heading.FAILURES] = None
    """Disable the trigger after this many failures in a row."""
