"""What can become of an event and of an execution. The values are stored, and shown to users."""

from enum import StrEnum, auto


class Status(StrEnum):
    """Of an execution."""

    QUEUED = auto()
    """It needs a worker, for its first attempt or for a retry."""
    RUNNING = auto()
    """A worker has claimed it, and holds a lease on it."""
    WAITING = auto()
    """Its work goes on elsewhere, and it holds no worker. Users see it as running."""
    SUCCESS = auto()
    FAILED = auto()
    STOPPED = auto()
    UNCERTAIN = auto()
    """Its worker vanished, so the job may or may not have finished."""


IN_PROGRESS = (Status.RUNNING, Status.WAITING)
UNFINISHED = (Status.QUEUED, *IN_PROGRESS)
FAILURES = (Status.FAILED, Status.UNCERTAIN)
LETTERS: frozendict[str, str] = frozendict(
    {Status.SUCCESS: "s", Status.FAILED: "f", Status.STOPPED: "x", Status.UNCERTAIN: "u"}
)
"""How a trigger stores its recent results."""


class DecisionStatus(StrEnum):
    QUEUED = auto()
    """It has an execution."""
    HELD = auto()
    """It runs when its trigger is free."""
    WAITING = auto()
    """It waits for the other inputs of a join."""
    SKIPPED = auto()
    """It was accepted, and does not run."""
    REFUSED = auto()
    """It was not accepted, so its id can be used again."""


OPEN = (DecisionStatus.HELD, DecisionStatus.WAITING)


class Reason(StrEnum):
    """Why an event was not queued. A queued one has none."""

    NONE = ""

    # Held or waiting. A trigger's settings can turn some of these into a skip or a refusal.
    BATCH = auto()
    CAPACITY = auto()
    COOLDOWN = auto()
    DAILY_LIMIT = auto()
    DEBOUNCE = auto()
    DELAY = auto()
    DISABLED = auto()
    JOIN = auto()
    MAINTENANCE = auto()
    RUNNING = auto()
    WINDOW = auto()

    # Skipped.
    BATCHED = auto()
    DISCARDED = auto()
    EXISTING = auto()
    EXPIRED = auto()
    FILTERED = auto()
    LOOP = auto()
    MERGED = auto()
    MISSED = auto()
    SUPERSEDED = auto()

    # Refused.
    BACKLOG_FULL = auto()
    CONTENT_TYPE = auto()
    INVALID_ARGUMENT = auto()
    INVALID_PAYLOAD = auto()
    LEDGER_FULL = auto()
    MISSING_ARGUMENT = auto()
    MISSING_EVENT_ID = auto()
    PAYLOAD_TOO_LARGE = auto()
    REPLAY = auto()
    REPLAY_CONFLICT = auto()
    SOURCE_MISMATCH = auto()
    UNAUTHORIZED = auto()
    UNAVAILABLE = auto()
    UNKNOWN_TRIGGER = auto()
