"""Turns a decision into the HTTP response that its sender needs."""

import json

from django.http import HttpResponse

from triggerhub.api.answers import answer
from triggerhub.models import Decision
from triggerhub.values.statuses import Reason
from webhooks.senders.base import Sender


def answer_sender(sender: Sender, decision: Decision, payload: object) -> HttpResponse:
    # The hub could not take the event, so even a service must get the error, and list it for redelivery.
    if not sender.is_service or decision.http_status == 503:
        return answer(decision)
    # A sender that retries for days gets the error, so that it delivers again once the trigger is fixed. A pause is the
    # exception, because it may outlast the retries.
    if sender.wants_error_status and decision.http_status >= 400 and decision.reason != Reason.DISABLED:
        return answer(decision)
    reply = sender.reply(decision.answer(), payload)
    content = b"" if reply is None else json.dumps(reply).encode()
    status = sender.accepted_status if decision.http_status == 202 else 200
    content_type = "application/json" if content else "text/plain"
    return HttpResponse(content, content_type, status, headers={"Content-Length": len(content)})
