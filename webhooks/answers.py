"""A decision as the answer that its sender needs."""

import json

from django.http import HttpResponse

from triggerhub.api.answers import answer
from triggerhub.models import Decision
from triggerhub.values.statuses import Reason
from webhooks.senders.base import Sender


def answer_sender(sender: Sender, decision: Decision, payload: object) -> HttpResponse:
    if not sender.is_service or decision.reason == Reason.UNAVAILABLE:  # The latter: nothing is on record.
        return answer(decision)
    # One that retries for days may bring a refused event again once its trigger is mended. A pause may last longer.
    if sender.hears_refusals and decision.http_status >= 400 and decision.reason != Reason.DISABLED:
        return answer(decision)
    reply = sender.reply(decision.answer(), payload)
    content = b"" if reply is None else json.dumps(reply).encode()
    status = sender.accepted_status if decision.http_status == 202 else 200
    content_type = "application/json" if content else "text/plain"
    return HttpResponse(content, content_type, status, headers={"Content-Length": len(content)})
