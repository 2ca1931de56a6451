"""Acts on what `reception` decides about a request."""

import time
from datetime import UTC, datetime

from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt

from triggerhub.api.answers import answer
from triggerhub.api.bodies import BadBody
from triggerhub.engine.admission.gate import refusal
from triggerhub.engine.intake import submit, unavailable
from triggerhub.engine.store.tallies import tallies
from triggerhub.engine.store.transactions import OUTAGE, release_connection
from triggerhub.models.secret import WrongKey
from triggerhub.values.clock import rfc3339
from webhooks.reception import Submission, Unauthenticated, receive

FLOOD = 200  # Requests without valid credentials, within a second.
FLOOD_PAUSE_SECONDS = 0.02


@csrf_exempt
def deliver(request: HttpRequest, **place: str) -> HttpResponse:
    try:
        outcome = receive(request, **place)
        if isinstance(outcome, Submission):
            return outcome.answer(submit(outcome.events))
        return _refuse_unauthenticated(outcome) if isinstance(outcome, Unauthenticated) else outcome
    except BadBody as error:
        return answer(refusal(error.reason, str(error)))
    except WrongKey as error:
        return answer(refusal("unavailable", str(error)))
    except OUTAGE:
        connection.close()
        return answer(unavailable())


def _refuse_unauthenticated(refused: Unauthenticated) -> HttpResponse:
    delivery, hooks, message, reason = refused
    entry = {"at": rfc3339(datetime.now(UTC)), "reason": reason, "message": message, "from": delivery.peer}
    for hook in hooks:
        tallies.add(hook.trigger_id, "unauthorized", entry)
    if tallies.unwritten > FLOOD:  # Slow a flood down, or it would starve the scheduler and the worker of the GIL.
        release_connection()
        time.sleep(FLOOD_PAUSE_SECONDS)
    response = answer(refusal(reason, message))
    if reason == "unauthorized":  # Some clients send a Basic password only when they are asked for it.
        response["WWW-Authenticate"] = 'Basic realm="TriggerHub", Bearer'
    return response
