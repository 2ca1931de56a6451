"""The base class for senders: how each one signs, and where it puts its delivery id and event type."""

import hashlib
import hmac
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

MEBIBYTE = 1024 * 1024
PONG = {"status": "skipped", "reason": "filtered", "message": "The endpoint works; a ping is no event."}


@dataclass(frozen=True, slots=True)
class Delivery:
    headers: Mapping[str, str]
    """Looked up in any letter case."""
    body: bytes
    now: float
    peer: str
    """The address that it came from."""

    def header(self, *names: str) -> str:
        """The first of these that is there."""
        return next((value.strip() for name in names if (value := self.headers.get(name))), "")


@dataclass(frozen=True)
class Sender:
    title: ClassVar[str] = ""
    """The product's name, if the scheme is one product's."""
    issues_secret: ClassVar[bool] = False
    """The sender makes the secret, so the hub cannot generate one."""
    is_service: ClassVar[bool] = False
    """True for a third-party service, which will not keep retrying through a pause or a limit."""
    signs_body: ClassVar[bool] = True
    signs_time: ClassVar[bool] = False
    wants_error_status: ClassVar[bool] = True
    """False if an error status does no good, because the sender soon stops retrying or disables the webhook."""
    accepted_status: ClassVar[int] = 202
    max_bytes: ClassVar[int] = MEBIBYTE
    signature_header: ClassVar[str] = ""
    id_headers: ClassVar[tuple[str, ...]] = ()
    id_field: ClassVar[str] = ""
    type_headers: ClassVar[tuple[str, ...]] = ("X-Event-Type",)
    type_field: ClassVar[str] = "type"

    header: str | None = None
    """The trigger's own choice of the header with the signature."""
    timestamp_header: str | None = None
    tolerance: float = 300

    def verify(self, delivery: Delivery, secret: str) -> bool:
        raise NotImplementedError

    @property
    def complaint(self) -> str:
        """What a request that fails `verify` is told."""
        faults = "missing, wrong or too old" if self.signs_time else "missing or wrong"
        return f"The signature in {self.header or self.signature_header} is {faults}."

    def challenge_reply(self, delivery: Delivery, secret: str) -> dict[str, str]:
        """Headers that prove knowledge of the secret in reply to a challenge, which needs no credentials."""
        return {}

    def needs_body(self, delivery: Delivery) -> bool:
        """Whether the credentials can only be checked once the body has been read."""
        return self.signs_body

    def is_unsigned_ping(self, delivery: Delivery) -> bool:
        """Whether it only tests the endpoint, and comes without credentials."""
        return False

    def delivery_id(self, delivery: Delivery, payload: Any) -> Any:
        return delivery.header(*self.id_headers) or field(payload, self.id_field)

    def event_types(self, delivery: Delivery, payload: Any) -> list[Any]:
        """The event's type names that a trigger's `events` can match, the usual one first."""
        return [delivery.header(*self.type_headers), field(payload, self.type_field)]

    def handshake(self, delivery: Delivery, payload: Any) -> dict[str, Any] | None:
        """The reply to a request that only tests the endpoint, and is no event."""
        return None

    def reply(self, answer: dict[str, Any], payload: Any) -> dict[str, Any] | None:
        """The response body for a decision. None means an empty body."""
        return answer

    def signature(self, delivery: Delivery, *other_headers: str) -> str:
        return delivery.header(self.header) if self.header else delivery.header(self.signature_header, *other_headers)

    def is_fresh(self, delivery: Delivery, timestamp: str) -> bool:
        return (
            timestamp.isascii()
            and timestamp.isdecimal()
            and len(timestamp) < 15
            and abs(delivery.now - int(timestamp)) <= self.tolerance
        )


def field(payload: Any, name: str) -> Any:
    return payload.get(name) if name and isinstance(payload, dict) else None


def sign(key: str | bytes, prefix: str, body: bytes) -> bytes:
    """HMAC-SHA256. The prefix comes from headers, which WSGI hands over as Latin-1."""
    mac = hmac.new(key.encode() if isinstance(key, str) else key, prefix.encode("latin-1", "replace"), hashlib.sha256)
    mac.update(body)
    return mac.digest()


def any_equal(expected: str, candidates: Iterable[str]) -> bool:
    """In constant time."""
    wanted = expected.encode()
    return any([hmac.compare_digest(wanted, candidate.encode("latin-1", "replace")) for candidate in candidates])  # noqa: C419
