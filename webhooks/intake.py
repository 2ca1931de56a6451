"""Turns an authenticated request into an event. The body itself is not stored, only its size and hash."""

import hashlib
from datetime import UTC, datetime
from typing import Any

from triggerhub.api.bodies import BadBody
from triggerhub.values.events import Event, any_match, check_event_id, fingerprint_of
from triggerhub.values.parameters import ArgumentError
from triggerhub.values.paths import MISSING, find
from triggerhub.values.statuses import Reason
from triggerhub.values.tracing import trace_in
from webhooks.hooks import Hook
from webhooks.senders.base import Delivery

ID_HEADERS = ("X-Event-Id", "Idempotency-Key", "X-Touba-Event-Id")


def bare_event(hook: Hook, delivery: Delivery) -> Event:
    details = {"size": len(delivery.body), "sha256": hashlib.sha256(delivery.body).hexdigest()}
    details |= trace_in(delivery.headers)
    return Event("webhook", hook.trigger_id, details=details, received_at=datetime.fromtimestamp(delivery.now, UTC))


def refused_event(hook: Hook, delivery: Delivery, error: BadBody) -> Event:
    event = bare_event(hook, delivery)
    event.verdict = Reason(error.reason), str(error)
    return event


def event_of(hook: Hook, delivery: Delivery, payload: Any, from_text: bool, given_id: str | None = None) -> Event:
    settings, event = hook.settings, bare_event(hook, delivery)
    event.payload, event.from_text = payload, from_text
    _identify(event, hook, delivery, given_id)
    types = [name for name in settings.sender.event_types(delivery, payload) if name and isinstance(name, str)]
    # Only a type from a header is stored, because nothing from the body may be.
    if header := delivery.header(*settings.sender.type_headers):
        event.details["type"] = "".join(filter(str.isprintable, header[:100]))
    if settings.events and not any(any_match(settings.events, name) for name in types):
        # This also overrides a refusal: an event of another type may lack the id that this trigger expects.
        event.verdict = Reason.FILTERED, f"The event's type is not among {', '.join(settings.events)}."
    return event


def _identify(event: Event, hook: Hook, delivery: Delivery, given_id: str | None) -> None:
    settings = hook.settings
    try:
        senders_own = settings.sender.delivery_id(delivery, event.payload)
        in_body = find(settings.event_id, event.payload) if settings.event_id else None
        chosen = (given_id or _id_in_headers(delivery)) if in_body in (MISSING, None, "") else in_body
        if senders_own:  # A sender's retry may have a different body, so bodies are not compared.
            event.id = check_event_id(senders_own)
        elif chosen is not None:
            event.id, event.fingerprint = check_event_id(chosen), fingerprint_of(event.payload)
        elif settings.require_event_id:
            place = f"at {settings.event_id} or " if settings.event_id else ""
            event.verdict = Reason.MISSING_EVENT_ID, f"This trigger needs an event id, {place}in the X-Event-Id header."
    except ArgumentError as error:
        event.verdict = Reason(error.reason), str(error)
    except ValueError as error:
        event.verdict = Reason.INVALID_PAYLOAD, f"The event id {error}."


def _id_in_headers(delivery: Delivery) -> str | None:
    id = delivery.header(*ID_HEADERS)
    if not id and any(name in delivery.headers for name in ID_HEADERS):  # Granian empties a header beyond ASCII.
        raise ValueError("in a header must be ASCII text, and not empty")
    return id or None
