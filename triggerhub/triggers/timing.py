"""What the scheduler tells a trigger that has come due, and what the trigger answers."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from triggerhub.values.events import Event


class Timer(NamedTuple):
    at: datetime | None = None
    """When the trigger next comes due; None for never."""
    slot: datetime | None = None
    """For a schedule, the slot that is due then."""


class Due(NamedTuple):
    trigger_id: int
    timer: Timer
    now: datetime
    awake_since: datetime
    """When the last downtime ended."""
    most_events: int
    has_room: bool
    """False while the ledger is too full to accept its events."""
    held: int
    last_success_slot: datetime | None


class Step(NamedTuple):
    timer: Timer
    events: Sequence[Event] = ()
    starts_poll: bool = False
