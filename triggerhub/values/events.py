"""Something that happened, on its way to one trigger."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from fnmatch import fnmatchcase
from typing import Annotated, Any, Protocol
from uuid import UUID

from pydantic import BeforeValidator, StringConstraints

from triggerhub.values.data import or_just_one
from triggerhub.values.names import Address
from triggerhub.values.statuses import Reason, Status

MAX_ID_LENGTH = 255
ANY_NUMBER = 32_767  # The most that the column of `max_parallel` holds.
EVENT_OF_STATUS: frozendict[str, str] = frozendict(
    {
        Status.SUCCESS: "execution.succeeded",
        Status.FAILED: "execution.failed",
        Status.STOPPED: "execution.stopped",
        Status.UNCERTAIN: "execution.uncertain",
    }
)
FINAL_EVENTS = tuple(type for status, type in EVENT_OF_STATUS.items() if status != Status.UNCERTAIN)
GROUP_EVENTS: frozendict[str, str] = frozendict({Status.SUCCESS: "group.succeeded", Status.FAILED: "group.failed"})
ENDINGS = frozendict({False: FINAL_EVENTS, True: tuple(GROUP_EVENTS.values())})
"""The events that upstream triggers hear when an execution ends, keyed by whether it is a group."""
HUB_EVENTS = (
    *GROUP_EVENTS.values(),
    *EVENT_OF_STATUS.values(),
    "execution.overdue",
    *(
        "trigger.failed",
        "trigger.overdue",
        "trigger.recovered",
        "trigger.missed",
        "job.overdue",
        "join.expired",
        "join.overdue",
    ),
    *("validation.passed", "validation.failed", "source.schema_changed", "source.drifted", "ledger.nearly_full"),
    "approval.requested",
)
EventName = Annotated[str, StringConstraints(min_length=1, max_length=MAX_ID_LENGTH)]
EventPatterns = Annotated[list[EventName], or_just_one()]


def any_match(patterns: list[str], name: str) -> bool:
    """Only * is special."""
    return any(fnmatchcase(name, pattern.replace("[", "[[]").replace("?", "[?]")) for pattern in patterns)


def check_event_id(id: object) -> str:
    text = str(id) if isinstance(id, str | int) and not isinstance(id, bool) else ""
    if not (0 < len(text) <= MAX_ID_LENGTH and text.isprintable()):
        raise ValueError(f"must be 1 to {MAX_ID_LENGTH} printable characters")
    return text


EventId = Annotated[str, BeforeValidator(check_event_id)]


def fingerprint_of(payload: Any, *more: Any) -> str:
    """Equal for equal content, however it was spaced or ordered."""
    return hashlib.sha256(json.dumps([payload or None, *filter(None, more)], sort_keys=True).encode()).hexdigest()


class Sender(Enum):
    CALLER = auto()
    """A person or program that sees the answer, and can send the event again."""
    SERVICE = auto()
    """An outside service such as GitHub. It may repeat an id, but cannot be relied on to send a refused event again."""
    CLOCK = auto()
    """The scheduler, which will send another event soon."""
    HUB = auto()
    """The hub itself, which never sends an event again."""

    @property
    def is_outside(self) -> bool:
        """Whether the sender may repeat an event, so that its ids must be remembered."""
        return self in (Sender.CALLER, Sender.SERVICE)

    @property
    def sends_again(self) -> bool:
        """Whether a refused event will be followed by another. If not, an event past a limit is held instead."""
        return self in (Sender.CALLER, Sender.CLOCK)


@dataclass(slots=True)
class Event:
    kind: str
    """The type of trigger that such an event is for; `manual` when a person fires any trigger."""
    trigger_id: int | None = None
    job_id: int | None = None
    """Set instead of `trigger_id` to run a job directly."""
    id: str | None = None
    """A caller's id is consumed for ever. Without one, an id is made up."""
    sender: Sender = Sender.CALLER
    payload: Any = None
    arguments: dict[str, Any] = field(default_factory=dict)
    """Values given directly, which override mapped ones."""
    from_text: bool = False
    """The values come from a form, query or command line, and are converted to their declared types."""
    fingerprint: str = ""
    """A hash of the content. The same id with another fingerprint is a conflict, not a replay."""
    input: str = ""
    """Which of an upstream trigger's inputs it is for."""
    mapped: bool = False
    """True if the payload is gone, and `arguments` holds what was mapped from it earlier."""
    items: list[dict[str, Any]] | None = None
    """With `for_each`, if the payload is gone: the values that were mapped from each item earlier."""
    direct: bool = False
    """Fired by hand: it starts the job without waiting for other inputs."""
    force: bool = False
    max_parallel: int = 0
    """If above zero, the event is never dropped for being busy. It waits until fewer than this many are unfinished."""
    backfill_id: int | None = None
    caused_by: UUID | None = None
    depth: int = 0
    slot: datetime | None = None
    marks: dict[str, Any] | None = None
    """Notes by polling trigger id. Each trigger gets its note back when the event's execution ends."""
    actor: str = ""
    received_at: datetime | None = None
    details: dict[str, Any] = field(default_factory=dict)
    """Stored with the decision, so never a part of a caller's payload."""
    verdict: tuple[Reason, str] | None = None
    """The reason and message of a refusal or skip that was decided before the gate."""


class Run(Protocol):
    """What a listener may know of an execution."""

    @property
    def id(self) -> object: ...
    @property
    def job_address(self) -> Address: ...
    @property
    def status(self) -> str: ...
    @property
    def arguments(self) -> object: ...
    @property
    def outputs(self) -> object: ...
    @property
    def is_item(self) -> bool: ...
    @property
    def public_config(self) -> dict[str, Any]: ...


@dataclass(slots=True)
class Notice[R = Run]:
    """An event of the hub's own, before its listeners are known."""

    type: str
    namespace: str
    payload: dict[str, Any]
    url: Callable[[], str]
    """Returns its page's URL. That can need a query, so it is called only when a listener wants it."""
    trigger_id: int | None = None
    """The trigger that it is about, which does not hear it."""
    execution: R | None = None
    depth: int = 0
