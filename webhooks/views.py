"""The three addresses of webhooks: a trigger's, a custom path, and the shared one."""

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import wraps

from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt

from triggerhub.api.answers import answer, answer_all
from triggerhub.api.bodies import BadBody, check_size, read_body, require_length
from triggerhub.engine.admission import submit, unavailable
from triggerhub.engine.gate import refusal
from triggerhub.engine.tallies import tallies
from triggerhub.engine.transaction import OUTAGE, release_connection
from triggerhub.models.secret import WrongKey
from triggerhub.values.clock import rfc3339
from triggerhub.values.events import Event
from webhooks import hooks
from webhooks.envelope import Envelope
from webhooks.hooks import Hook
from webhooks.intake import event_of, refused_event
from webhooks.payloads import format_of, read_payload
from webhooks.senders.base import Delivery

UNKNOWN = "There is no such webhook trigger."
FLOOD = 200  # Requests without valid credentials, within a second.
FLOOD_PAUSE_SECONDS = 0.02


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


@webhook
def shared(request: HttpRequest) -> HttpResponse:
    """A source reaches those of its triggers that the credential opens."""
    delivery = _delivery(request, read_body(request))
    envelope = Envelope.read(delivery.body)
    one = envelope.trigger_id is not None
    found = hooks.by_reference(str(envelope.trigger_id)) if one else hooks.by_source(str(envelope.source_id))
    if not found:
        return answer(refusal("unknown_trigger", UNKNOWN))
    objections = [hook.objection(delivery) for hook in found]
    opened = [hook for hook, objection in zip(found, objections, strict=True) if not objection]
    if not opened:
        return _turn_away(delivery, found, objections[0] or "")
    decisions = submit([_unwrapped(request, hook, delivery, envelope) for hook in opened])
    return answer(decisions[0]) if one else answer_all(decisions)


def _receive(request: HttpRequest, found: list[Hook]) -> HttpResponse:
    if not found:
        return answer(refusal("unknown_trigger", UNKNOWN))
    (hook,), delivery = found, _delivery(request, b"")
    sender = hook.settings.sender
    if proof := hook.challenge_reply(delivery):
        return HttpResponse(status=204, headers=proof)
    trusted = not sender.signs_body  # A token is checked before the body is read, a signature after.
    if trusted and (objection := hook.objection(delivery)):
        return _turn_away(delivery, found, objection)
    release_connection()
    try:
        delivery = replace(delivery, body=read_body(request, hook.settings.max_bytes))
        if not trusted and (objection := hook.objection(delivery)):
            return _turn_away(delivery, found, objection)
        trusted = True
        query = "" if sender.signs_body else request.META.get("QUERY_STRING", "")  # No signature covers it.
        payload, from_text = read_payload(
            hook.settings.payload, request.content_type or "", delivery.body, query.encode("latin-1")
        )
        if from_text and not sender.signs_body:
            require_length(request)
    except BadBody as error:
        if not trusted:
            return _turn_away(delivery, found, str(error), error.reason)
        return answer(submit([refused_event(hook, delivery, error)])[0])
    if reply := sender.handshake(delivery, payload):
        return JsonResponse(reply)
    return answer(submit([event_of(hook, delivery, payload, from_text)])[0])


def _delivery(request: HttpRequest, body: bytes) -> Delivery:
    return Delivery(request.headers, body, time.time(), request.META.get("REMOTE_ADDR", ""))


def _unwrapped(request: HttpRequest, hook: Hook, delivery: Delivery, envelope: Envelope) -> Event:
    try:
        check_size(len(delivery.body), hook.settings.max_bytes)
        if format_of(hook.settings.payload, request.content_type or "", delivery.body) != "json":
            raise BadBody("content_type", "This trigger takes no JSON; call its own address.")
    except BadBody as error:
        return refused_event(hook, delivery, error)
    return event_of(hook, delivery, envelope.payload, from_text=False, given_id=envelope.event_id)


def _turn_away(delivery: Delivery, found: list[Hook], message: str, reason: str = "unauthorized") -> HttpResponse:
    """Nobody knows who sent it, so it is only counted."""
    entry = {"at": rfc3339(datetime.now(UTC)), "reason": reason, "message": message, "from": delivery.peer}
    for hook in found:
        tallies.add(hook.trigger_id, "unauthorized", entry)
    if tallies.unwritten > FLOOD:  # Answered at full speed, it would keep the GIL from the clock and the worker.
        release_connection()
        time.sleep(FLOOD_PAUSE_SECONDS)
    response = answer(refusal(reason, message))
    if reason == "unauthorized":  # Some clients send a Basic password only when they are asked for it.
        response["WWW-Authenticate"] = 'Basic realm="TriggerHub", Bearer'
    return response
