import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from triggerhub.triggers.base import TriggerSettings, generated_name
from triggerhub.triggers.topics import Topic
from triggerhub.values.data import or_just_one
from triggerhub.values.durations import Duration
from triggerhub.values.events import EventPatterns
from triggerhub.values.events import Sender as EventSender
from triggerhub.values.headings import Heading
from triggerhub.values.names import Address, Name
from triggerhub.values.paths import Mapped, Path
from triggerhub.values.settings import Misplaced, Settings, policy
from webhooks.senders import SENDERS
from webhooks.senders.base import MEBIBYTE, Sender
from webhooks.senders.token import Open

TOLERANCE = timedelta(minutes=5)
Header = Annotated[str, Field(pattern=r"^[A-Za-z0-9-]+$")]
ContentType = Annotated[str, AfterValidator(lambda text: text.partition(";")[0].strip().lower())]


def _check_path(path: str) -> str:
    path = path.strip("/").removeprefix("webhook/")
    if not re.fullmatch(r"[\w~-][\w.~-]*(/[\w~-][\w.~-]*)*", path, re.ASCII) or len(path) > 200:
        raise ValueError("must be up to 200 letters, digits, '-', '_' and '.', with '/' between its parts")
    return path


class Auth(Settings):
    shorthand = "scheme"

    scheme: Literal[*SENDERS] = "token"  # type: ignore[valid-type]
    """How a request proves who sent it."""
    secret: Name | None = None
    """The name of a stored secret. Left out, the hub generates one and shows it once."""
    header: Header | None = None
    """The header that holds the token or signature, if not the scheme's usual one."""
    token: Name | None = None
    """A stored secret that must be sent as a token too, beside the signature."""
    timestamp_header: Header | None = None
    """For grafana: the header with the signed time, which is then required."""
    tolerance: Duration = TOLERANCE
    """How old a signed time may be."""

    @model_validator(mode="after")
    def _check_secret(self) -> Self:
        if self.secret is None and SENDERS[self.scheme].issues_secret:
            raise Misplaced(
                "secret", f"is required: the name of a stored secret that holds what {self.scheme} signs with"
            )
        return self

    @model_validator(mode="after")
    @policy
    def _check_keys(self) -> Self:
        sender = SENDERS[self.scheme]
        if self.scheme == "none" and (self.secret or self.token):
            raise Misplaced("scheme", "is none, so no secret would be checked")
        if self.tolerance != TOLERANCE and not sender.signs_time:
            raise Misplaced("tolerance", f"has no effect, as scheme {self.scheme} signs no time")
        if self.timestamp_header and self.scheme != "grafana":
            raise Misplaced("timestamp_header", "is only for scheme grafana")
        return self


class Payload(Settings):
    format: Literal["json", "form", "text"] | None = None
    """The only format that is taken. Left out: JSON, a form, or an empty body."""
    content_types: Annotated[list[ContentType], Field(min_length=1), or_just_one()] | None = None
    """The only content types that are taken."""
    max_bytes: Annotated[int, Field(ge=0, le=100 * MEBIBYTE)] | None = None
    """The largest body: by default 1 MiB, or 25 MiB for GitHub and GitLab."""
    map: dict[Name, Mapped] = {}
    """The same as the trigger's `map`."""

    def takes(self, format: str) -> bool:
        return self.format in (None, format)


class WebhookTrigger(TriggerSettings):
    color = "pink"
    default_cooldown = 300

    type: Literal["webhook"] = "webhook"
    auth: Auth = Field(default_factory=Auth)
    """Left out, a token that the hub generates."""
    payload: Annotated[Payload, Heading.REQUESTS] = Field(default_factory=Payload)
    """What bodies it takes. They are never stored."""
    path: Annotated[str, AfterValidator(_check_path)] | None = None
    """An address of its own, under /webhook/."""
    events: EventPatterns = []
    """The sender's event types that it fires for; * stands for any text."""
    event_id: Annotated[Path | None, Heading.REQUESTS] = None
    """A JSONPath to the event's id in the body."""
    require_event_id: Annotated[bool, Heading.REQUESTS] = False
    """Refuse a request that has no event id."""

    @model_validator(mode="after")
    @policy
    def _check_maps(self) -> Self:
        for name in self.map.keys() & self.payload.map.keys():
            raise Misplaced(f"payload.map.{name}", "is also in `map`")
        return self

    @cached_property
    def sender(self) -> Sender:
        auth = self.auth
        return SENDERS[auth.scheme](auth.header, auth.timestamp_header, auth.tolerance.total_seconds())

    @property
    def outside_sender(self) -> EventSender:
        return EventSender.SERVICE if self.sender.is_service else EventSender.CALLER

    @property
    def max_bytes(self) -> int:
        return self.sender.max_bytes if self.payload.max_bytes is None else self.payload.max_bytes

    @property
    def unauthenticated(self) -> bool:
        return isinstance(self.sender, Open)

    @property
    def secret_names(self) -> set[str]:
        return {name for name in (self.auth.secret, self.auth.token) if name}

    def generated_secret(self, name: str) -> str | None:
        return None if self.auth.secret or self.unauthenticated else generated_name(name)

    def mapping(self, input: str = "") -> Mapping[str, Mapped]:
        return self.event_map | self.payload.map

    def topics(self, namespace: str) -> list[Topic]:
        return [Topic(path_topic(self.path), exclusive=True)] if self.path else []

    def endpoint(self, address: Address) -> dict[str, Any]:
        return {
            "paths": [*([f"webhook/{self.path}"] if self.path else []), f"api/v1/triggers/webhook/{address}"],
            "auth": self.auth.scheme,
            "secret": self.auth.secret,
            "header": self.auth.header or self.sender.signature_header or "Authorization",
            "max_bytes": self.max_bytes,
        }

    def warnings(self, now: datetime) -> list[str]:
        if self.event_id and (self.sender.id_headers or self.sender.id_field):
            return [f"Scheme {self.auth.scheme} brings its own delivery id, which goes before `event_id`."]
        return []

    def summary(self) -> str:
        return f"On {self.awaited()}"

    def awaited(self) -> str:
        source = f" from {self.sender.title}" if self.sender.title else ""
        return f"a request{source}" + (f" about {', '.join(self.events)}" if self.events else "")


def path_topic(path: str) -> str:
    return f"path /webhook/{path}"
