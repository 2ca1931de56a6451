"""Reads a request's body, with or without a Content-Length, and never more than a limit of it."""

from django.http import HttpRequest

from triggerhub.values.errors import HubError

MAX_BYTES = 1024 * 1024


class BadBody(HubError):
    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def read_body(request: HttpRequest, limit: int = MAX_BYTES) -> bytes:
    if request.META.get("HTTP_CONTENT_ENCODING", "identity").lower() not in ("identity", "utf-8"):
        raise BadBody("content_type", "The body must not be compressed.")
    declared = request.META.get("CONTENT_LENGTH", "")
    size = int(declared) if declared.isdecimal() else 0
    body = bytearray()
    # Django takes a body without a length for an empty one.
    stream = request.META["wsgi.input"] if "HTTP_TRANSFER_ENCODING" in request.META else request
    try:
        while max(size, len(body)) <= limit and (chunk := stream.read(min(256 * 1024, limit + 1 - len(body)))):
            body += chunk
    except (OSError, RuntimeError):
        raise BadBody("invalid_payload", "The body ended early.") from None
    if max(size, len(body)) > limit:
        raise BadBody("payload_too_large", f"The body is larger than {limit:,} bytes.")
    if len(body) < size:
        raise BadBody("invalid_payload", "The body ended early.")
    return bytes(body)
