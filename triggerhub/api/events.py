"""POST /events: the hub's own shape, or CloudEvents in structured, binary or batch mode."""

import base64
import re
from typing import Any
from urllib.parse import unquote

from django.http import HttpRequest, HttpResponse
from rest_framework.request import Request
from rest_framework.response import Response

from triggerhub.actions.publishing import Published, publish
from triggerhub.api.answers import Answers, answer_all
from triggerhub.api.base import Endpoint, documented
from triggerhub.api.bodies import BadBody, read_body, read_json
from triggerhub.config.definitions import at
from triggerhub.ledger.records import Record, UnheardRecord
from triggerhub.models import UnheardEvent
from triggerhub.values.data import load_json
from triggerhub.values.errors import Invalid
from triggerhub.values.events import EventId
from triggerhub.values.settings import Settings

MOST_IN_BATCH = 1000


class PlainEvent(Settings):
    type: EventId
    """Its name, such as orders.created."""
    id: EventId | None = None
    """Makes the request safe to repeat."""
    payload: Any = None
    """Filtered and mapped by each trigger; not stored."""


class CloudEventHead(Settings):
    type: EventId
    source: EventId
    id: EventId


class Events(Endpoint):
    refuses_unknown_as = "not_found"

    @documented(PlainEvent, Answers, (200, 202))
    def post(self, request: Request) -> HttpResponse:
        """Publish an event, a CloudEvent, or a list of either. `results` has each listener's decision."""
        return answer_all(publish(self.access, published_in(request._request), self.caller_trace))


class Unheard(Record):
    results: list[UnheardRecord]


class UnheardEvents(Endpoint):
    @documented(gives=Unheard)
    def get(self, request: Request) -> Response:
        """The names of events that no trigger heard, latest first, each with its count."""
        rows = UnheardEvent.objects.visible_to(self.access).order_by("-last_at")
        return Response(Unheard(results=[UnheardRecord.of(row) for row in rows]).dump())


def published_in(request: HttpRequest) -> list[Published]:
    content_type = request.META.get("CONTENT_TYPE", "")
    is_structured = content_type.lower().startswith("application/cloudevents")
    if "ce-specversion" in request.headers and not is_structured:  # A structured event may repeat its headers.
        attributes = {
            name: _header_value(request.headers[f"ce-{name}"])
            for name in CloudEventHead.known_keys()
            if f"ce-{name}" in request.headers
        }
        data = _decode(read_body(request), content_type)
        return [_cloud_event(attributes, data)]
    body = read_json(request)
    if not isinstance(body, list):
        return [_event(body)]
    if len(body) > MOST_IN_BATCH:
        raise BadBody("payload_too_large", f"A batch holds at most {MOST_IN_BATCH:,} events.")
    events = []
    for index, item in enumerate(body):
        with at(index):
            events.append(_event(item))
    return events


def _header_value(text: str) -> str:
    """Decode a header as the CloudEvents HTTP binding says: unquote it, then percent-decode it once."""
    if quoted := re.fullmatch(r'"((?:[^"\\]|\\.)*)"', text):
        text = re.sub(r"\\(.)", r"\1", quoted[1])
    try:
        return unquote(text, errors="strict")
    except UnicodeDecodeError:
        raise Invalid({"": "a ce- header is not percent-encoded UTF-8"}) from None


def _event(data: Any) -> Published:
    if not (isinstance(data, dict) and "specversion" in data):
        plain = PlainEvent.parse(data)
        return Published(plain.type, plain.id, plain.payload)
    if "data_base64" not in data:
        return _cloud_event(data, data.get("data"))
    try:
        raw = base64.b64decode(data["data_base64"], validate=True)
    except ValueError, TypeError:
        raise Invalid({"data_base64": "is not base64"}) from None
    return _cloud_event(data, _decode(raw, str(data.get("datacontenttype", ""))))


def _cloud_event(attributes: dict[str, Any], data: Any) -> Published:
    head = CloudEventHead.parse({name: attributes[name] for name in CloudEventHead.known_keys() & attributes.keys()})
    return Published(head.type, f"{head.source.replace(' ', '%20')} {head.id}", data)


def _decode(raw: bytes, content_type: str) -> Any:
    """Parse as JSON, or else return the text. Invalid data that is declared as JSON is refused."""
    declared = "json" in content_type.lower()
    try:
        return load_json(raw) if raw else None
    except ValueError as error:
        if declared:
            raise BadBody("invalid_payload", f"The event's data is {error}.") from None
        return raw.decode(errors="replace")
