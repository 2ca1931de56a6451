"""Decides what to do with a request. Nothing is written or counted here, so it is safe to run twice."""

import time
from dataclasses import replace
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse, JsonResponse

from triggerhub.api.answers import answer, answer_all
from triggerhub.api.bodies import BadBody, check_size, read_body
from triggerhub.engine.admission.gate import refusal
from triggerhub.models import Decision
from triggerhub.values.events import Event
from webhooks import hooks
from webhooks.answers import answer_sender
from webhooks.envelope import Envelope
from webhooks.hooks import Hook
from webhooks.intake import event_of, refused_event
from webhooks.payloads import format_of, read_payload
from webhooks.senders.base import PONG, Delivery, Sender

UNKNOWN = "There is no such webhook trigger."


class Submission(NamedTuple):
    """Events to pass to the gate."""

    events: list[Event]
    listed: bool = False
    sender: Sender | None = None
    """None at the shared address, which only the user's own programs call."""

    def answer(self, decisions: list[Decision]) -> HttpResponse:
        if self.sender:
            return answer_sender(self.sender, decisions[0], self.events[0].payload)
        return answer_all(decisions) if self.listed else answer(decisions[0])


class Unauthenticated(NamedTuple):
    """A request without valid credentials. It is counted, and not recorded in the ledger."""

    delivery: Delivery
    hooks: list[Hook]
    message: str
    reason: str = "unauthorized"


Outcome = Submission | Unauthenticated | HttpResponse


def receive(request: HttpRequest, id: str = "", path: str = "") -> Outcome:
    """Handle a request to a trigger's `id`, to a custom `path` or, with neither, to the shared address."""
    if request.method not in ("POST", "PUT"):
        body = {"reason": "method_not_allowed", "message": "A webhook takes POST or PUT.", "fields": {}}
        return JsonResponse(body, status=405, headers={"Allow": "POST, PUT"})
    if not (id or path):
        return _shared(request)
    found = hooks.by_reference(id) if id else hooks.by_path(path)
    return _direct(request, *found) if found else answer(refusal("unknown_trigger", UNKNOWN))


def _direct(request: HttpRequest, hook: Hook) -> Outcome:
    delivery, sender = _delivery(request, b""), hook.settings.sender
    if proof := hook.challenge_reply(delivery):
        return HttpResponse(status=204, headers=proof)
    trusted = not sender.needs_body(delivery)  # A token is checked before the body is read, a signature after.
    if trusted and (objection := hook.objection(delivery)):
        return Unauthenticated(delivery, [hook], objection)
    try:
        delivery = replace(delivery, body=read_body(request, hook.settings.max_bytes))
        if sender.is_unsigned_ping(delivery):
            return JsonResponse(PONG)
        if not trusted and (objection := hook.objection(delivery)):
            return Unauthenticated(delivery, [hook], objection)
        trusted = True
        query = "" if sender.signs_body else request.META.get("QUERY_STRING", "")  # No signature covers it.
        payload, from_text = read_payload(
            hook.settings.payload, request.content_type or "", delivery.body, query.encode("latin-1")
        )
    except BadBody as error:
        if not trusted:
            return Unauthenticated(delivery, [hook], str(error), error.reason)
        return _submission(hook, refused_event(hook, delivery, error))
    if reply := sender.handshake(delivery, payload):
        return JsonResponse(reply)
    return _submission(hook, event_of(hook, delivery, payload, from_text))


def _submission(hook: Hook, event: Event) -> Submission:
    event.sender = hook.settings.outside_sender
    return Submission([event], sender=hook.settings.sender)


def _shared(request: HttpRequest) -> Outcome:
    """Handle the shared address. A `source_id` reaches those of the source's triggers that accept the credential."""
    delivery = _delivery(request, read_body(request))
    envelope = Envelope.read(delivery.body)
    one = envelope.trigger_id is not None
    found = hooks.by_reference(str(envelope.trigger_id)) if one else hooks.by_source(str(envelope.source_id))
    if not found:
        return answer(refusal("unknown_trigger", UNKNOWN))
    objections = [hook.objection(delivery) for hook in found]
    opened = [hook for hook, objection in zip(found, objections, strict=True) if not objection]
    if not opened:
        return Unauthenticated(delivery, found, objections[0] or "")
    return Submission([_unwrapped(request, hook, delivery, envelope) for hook in opened], listed=not one)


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
