"""The three addresses of webhooks: a trigger's, a custom path, and the shared one."""

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import wraps
from typing import Any

from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt

from triggerhub.api.answers import answer, answer_all
from triggerhub.api.bodies import BadBody, read_body
from triggerhub.engine.admission import submit, unavailable
from triggerhub.engine.gate import refusal
from triggerhub.engine.tallies import tallies
from triggerhub.engine.transaction import OUTAGE, release_connection
from triggerhub.models.secret import WrongKey
from triggerhub.values.clock import rfc3339
from triggerhub.values.data import load_json
from triggerhub.values.events import Event
from webhooks import hooks
from webhooks.hooks import Hook
from webhooks.intake import event_of, refused_event
from webhooks.payloads import read_payload
from webhooks.senders.base import Delivery

UNKNOWN = "There is no such webhook trigger."
UNAUTHORIZED = "The token or signature is missing, wrong or too old."


def webhook(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    def guarded(request: HttpRequest, **place: str) -> HttpResponse:
        if request.method not in ("POST", "PUT"):
            body = {"reason": "method_not_allowed", "message": "A webhook takes POST or PUT.", "fields": {}}
            return JsonResponse(body, status=405, headers={"Allow": "POST, PUT"})
        try:
            return view(request, **place)
        except BadBody as error:
            return answer(refusal(error.reason, str(error)))
        except WrongKey as error:
            return answer(refusal("unavailable", str(error)))
        except OUTAGE:
            connection.close()
            return answer(unavailable())

    return csrf_exempt(guarded)


@webhook
def by_reference(request: HttpRequest, id: str) -> HttpResponse:
    return _receive(request, hooks.by_reference(id))


@webhook
def by_path(request: HttpRequest, path: str) -> HttpResponse:
    return _receive(request, hooks.by_path(path))


def _receive(request: HttpRequest, found: list[Hook]) -> HttpResponse:
    if not found:
        return answer(refusal("unknown_trigger", UNKNOWN))
    (hook,), delivery = found, Delivery(request.headers, b"", time.time())
    settings = hook.settings
    if not settings.sender.signs_body and not hook.opens_for(delivery):
        return _turn_away(request, found)
    release_connection()
    try:
        delivery = replace(delivery, body=read_body(request, settings.max_bytes))
    except BadBody as error:
        if not settings.sender.signs_body:
            return answer(submit([refused_event(hook, delivery, error)])[0])
        return _turn_away(request, found, error.reason, str(error))  # Unread, so nobody knows who sent it.
    if settings.sender.signs_body and not hook.opens_for(delivery):
        return _turn_away(request, found)
    try:
        payload, from_text = _payload(request, hook, delivery)
    except BadBody as error:
        return answer(submit([refused_event(hook, delivery, error)])[0])
    if reply := settings.sender.handshake(delivery, payload):
        return JsonResponse(reply)
    return answer(submit([event_of(hook, delivery, payload, from_text)])[0])


def _payload(request: HttpRequest, hook: Hook, delivery: Delivery) -> tuple[Any, bool]:
    query = "" if hook.settings.sender.signs_body else request.META.get("QUERY_STRING", "")  # No signature covers it.
    return read_payload(hook.settings.payload, (request.content_type or "").lower(), delivery.body, query)


@webhook
def shared(request: HttpRequest) -> HttpResponse:
    """Takes {"trigger_id" or "source_id", "payload"}. A source reaches its triggers that the credential opens."""
    delivery = Delivery(request.headers, read_body(request), time.time())
    try:
        envelope = load_json(delivery.body)
    except ValueError as error:
        raise BadBody("invalid_payload", f"The body is {error}.") from None
    keys = [
        key
        for key in ("trigger_id", "source_id")
        if isinstance(envelope, dict) and isinstance(envelope.get(key), str | int)
    ]
    if not keys:
        raise BadBody("invalid_payload", 'The body must be {"trigger_id" or "source_id", "payload"}.')
    found = (hooks.by_reference if keys[0] == "trigger_id" else hooks.by_source)(str(envelope[keys[0]])[:1000])
    if not found:
        return answer(refusal("unknown_trigger", UNKNOWN))
    opened = [hook for hook in found if hook.opens_for(delivery)]
    if not opened:
        return _turn_away(request, found)
    decisions = submit([_enveloped(hook, delivery, envelope.get("payload", {})) for hook in opened])
    return answer(decisions[0]) if keys[0] == "trigger_id" else answer_all(decisions)


def _enveloped(hook: Hook, delivery: Delivery, payload: Any) -> Event:
    if len(delivery.body) > (limit := hook.settings.max_bytes):
        return refused_event(hook, delivery, BadBody("payload_too_large", f"The body is larger than {limit:,} bytes."))
    return event_of(hook, delivery, payload, from_text=False)


def _turn_away(
    request: HttpRequest, found: list[Hook], reason: str = "unauthorized", message: str = UNAUTHORIZED
) -> HttpResponse:
    entry = {
        "at": rfc3339(datetime.now(UTC)),
        "reason": reason,
        "message": message,
        "from": request.META.get("REMOTE_ADDR"),
    }
    for hook in found:
        tallies.add(hook.trigger_id, "unauthorized", entry)
    return answer(refusal(reason, message))
