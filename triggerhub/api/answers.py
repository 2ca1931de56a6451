"""Turns decisions into HTTP responses."""

import json
import math
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.http import HttpResponse

from triggerhub.ledger.records import Record
from triggerhub.models import Decision

RETRY_SECONDS = 5


class Answer(Record):
    status: str
    reason: str | None
    message: str
    event_id: str | None
    decision_id: str | None
    execution_id: str | None
    until: datetime | None = None
    """When it is held: the time at which that may end, if there is one."""


class NamedAnswer(Answer):
    trigger: str | None


class Answers(Record):
    results: list[NamedAnswer]


def answer(decision: Decision) -> HttpResponse:
    return _respond(decision.answer(), decision)


def answer_all(decisions: Sequence[Decision]) -> HttpResponse:
    """The status tells a sender to try again if any trigger asks for that; the others then see a replay."""
    results = [{"trigger": decision.trigger_name or None, **decision.answer()} for decision in decisions]
    order = {503: 0, 429: 1, 202: 2}
    weightiest = min(
        decisions, key=lambda decision: order.get(decision.http_status, 1000 - decision.http_status), default=None
    )
    return _respond({**(weightiest.answer() if weightiest else {}), "results": results}, weightiest)


def _respond(body: dict[str, Any], decision: Decision | None) -> HttpResponse:
    status = decision.http_status if decision else 200
    content = json.dumps(body).encode()
    response = HttpResponse(content, "application/json", status, headers={"Content-Length": len(content)})
    if decision and status in (429, 503):
        seconds = (decision.until - decision.decided_at).total_seconds() if decision.until else RETRY_SECONDS
        response["Retry-After"] = math.ceil(seconds)
    return response
