"""Two fast paths for webhooks, which need no sessions, cookies or redirects."""

from django.core.exceptions import SynchronousOnlyOperation
from django.http import HttpRequest, HttpResponse
from django.urls import ResolverMatch

from triggerhub.api.bodies import BadBody
from triggerhub.api.middleware import Handler
from triggerhub.engine.intake import submit_from_loop
from triggerhub.models.secret import WrongKey
from webhooks.reception import Submission, receive
from webhooks.urls import urlpatterns


def skip_middleware(handle: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        match = _match(request)
        return match.func(request, **match.kwargs) if match else handle(request)

    return middleware


async def skip_thread(request: HttpRequest) -> HttpResponse | None:
    """Handle a delivery on the event loop if it needs only the gate. None means that the view must handle it."""
    try:
        match = _match(request)
        outcome = receive(request, **match.kwargs) if match else None
    except SynchronousOnlyOperation, BadBody, WrongKey:  # The first when a trigger has to be read from the database.
        return None
    return outcome.answer(await submit_from_loop(outcome.events)) if isinstance(outcome, Submission) else None


def _match(request: HttpRequest) -> ResolverMatch | None:
    return next((match for pattern in urlpatterns if (match := pattern.resolve(request.path_info[1:]))), None)
