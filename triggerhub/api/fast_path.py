"""Runs, fires and events from a token, without a thread or DRF. Whatever is unusual about one is left to its view.

The token, job and triggers are read by the gate's thread, once for each batch of requests and after they have arrived.
So a revoked token stops working at once, as it does in the views.
"""

from collections.abc import Callable
from functools import partial

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse
from django.middleware.security import SecurityMiddleware
from django.urls import path

from triggerhub.actions import firing, publishing
from triggerhub.api import authentication
from triggerhub.api.answers import answer, answer_all
from triggerhub.api.bodies import read_json
from triggerhub.api.events import published_in
from triggerhub.api.middleware import PREFIX
from triggerhub.engine.intake import Once, submit_from_loop
from triggerhub.models import Job, Trigger
from triggerhub.values.events import Event
from triggerhub.values.roles import Access
from triggerhub.values.tracing import trace_in


def _run(request: HttpRequest, access: Access, once: Once, id: str) -> list[Event]:
    job, body = once(Job.named, id), firing.Run.parse(read_json(request))
    return [firing.run_event(access, job, body, trace=trace_in(request.headers))] if job else []


def _fire(request: HttpRequest, access: Access, once: Once, id: str) -> list[Event]:
    trigger, body = once(Trigger.named, id), firing.Fire.parse(read_json(request))
    if trigger is None or body.dry_run:
        return []
    return [firing.fire_event(access, trigger, body, trace=trace_in(request.headers))]


def _publish(request: HttpRequest, access: Access, once: Once) -> list[Event]:
    heard = publishing.events_for(access, published_in(request), trace_in(request.headers), once)
    return [event for events in heard for event in events] if all(heard) else []


ROUTES = [path("jobs/<str:id>/run", _run), path("triggers/<str:id>/fire", _fire), path("events", _publish)]  # type: ignore[arg-type]
_security = SecurityMiddleware(lambda request: HttpResponse())


async def skip_thread(request: HttpRequest) -> HttpResponse | None:
    """None means that the view must handle the request."""
    if request.method != "POST" or not request.path_info.startswith(PREFIX):
        return None
    place = request.path_info.removeprefix(PREFIX)
    match = next(filter(None, (route.resolve(place) for route in ROUTES)), None)
    # Tokens that have never worked stay away from the gate's thread, so a flood of them cannot delay it.
    if not match or (digest := authentication.digest_in(request)) not in authentication.digests_that_worked:
        return None
    if not _passes_middleware(request):
        return None
    decisions = await submit_from_loop(partial(_events, partial(match.func, request, **match.kwargs), digest))
    if not decisions:  # It is unusual or faulty. Nothing has been stored, and the view words the error.
        return None
    response = answer_all(publishing.still_there(decisions)) if match.func is _publish else answer(decisions[0])
    return _security.process_response(request, response)


def _passes_middleware(request: HttpRequest) -> bool:
    try:
        request.get_host()
    except DisallowedHost:
        return False
    return _security.process_request(request) is None


def _events(make: Callable[[Access, Once], list[Event]], digest: str, once: Once) -> list[Event]:
    access = once(authentication.access_for, digest)
    return make(access, once) if access else []
