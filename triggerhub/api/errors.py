"""Every error as {"reason", "message", "fields"}."""

from typing import Any

from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework import exceptions
from rest_framework.response import Response

from triggerhub.ledger.records import Record
from triggerhub.models.decision import HTTP_STATUSES
from triggerhub.values.errors import HubError, Invalid

STATUSES = HTTP_STATUSES | {
    "invalid": 400,
    "forbidden": 403,
    "not_found": 404,
    "conflict": 409,
    "stale": 412,
    "wrong_key": 503,
}
REASONS = {400: "invalid", 401: "unauthorized", 403: "forbidden", 404: "not_found", 405: "method_not_allowed"}


class Problem(Record):
    reason: str
    message: str
    fields: dict[str, str] = {}
    """For bad input: the cause at each dotted place."""


def explain(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, exceptions.ValidationError) and isinstance(error.detail, dict):
        error = Invalid({str(key): " ".join(map(str, causes)) for key, causes in error.detail.items()})
    if isinstance(error, HubError):
        status = STATUSES.get(error.reason, 422)
        body = {"reason": error.reason, "message": str(error), "fields": getattr(error, "fields", {})}
    elif isinstance(error, exceptions.APIException):
        status = error.status_code
        body = {"reason": REASONS.get(status, "error"), "message": str(error.detail), "fields": {}}
    else:
        return None
    # This endpoint submits events, so its errors have the same shape as a decision.
    if unknown := getattr(context["view"], "refuses_unknown_as", None):
        body |= {"status": "refused", "event_id": None, "decision_id": None, "execution_id": None}
        body["reason"] = {"not_found": unknown, "invalid": "invalid_payload"}.get(str(body["reason"]), body["reason"])
    return Response(body, status, headers={"WWW-Authenticate": "Bearer"} if status == 401 else None)


@csrf_exempt
def no_such_path(request: HttpRequest, **_: str) -> JsonResponse:
    return JsonResponse(Problem(reason="not_found", message="The API has no such path.").dump(), status=404)
