"""Reads a request's body, with or without a Content-Length, and never more than a limit of it."""

from collections.abc import Iterator
from typing import Any

from django.http import HttpRequest

from triggerhub.values.data import load_json
from triggerhub.values.errors import HubError

MAX_BYTES = 1024 * 1024
CHUNK_BYTES = 64 * 1024
CUT_SHORT = "The body ended early: it broke off or stalled."


class BadBody(HubError):
    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def read_body(request: HttpRequest, limit: int = MAX_BYTES) -> bytes:
    if request.META.get("HTTP_CONTENT_ENCODING", "identity").lower() not in ("identity", "utf-8"):
        raise BadBody("content_type", "The body must not be compressed.")
    declared = request.META.get("CONTENT_LENGTH", "")
    size = int(declared) if declared.isdecimal() else 0
    check_size(size, limit)
    body = b"".join(_chunks(request, limit + 1))
    check_size(len(body), limit)
    if len(body) < size:
        raise BadBody("invalid_payload", CUT_SHORT)
    return body


def read_json(request: HttpRequest, limit: int = MAX_BYTES) -> Any:
    """Parse the body as JSON whatever its content type, because curl labels JSON as a form by default."""
    body = read_body(request, limit).strip()
    try:
        return load_json(body or b"{}")
    except ValueError as error:
        raise BadBody("invalid_payload", f"The body is {error}.") from None


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise BadBody("payload_too_large", f"The body is larger than {limit:,} bytes.")


def _chunks(request: HttpRequest, most: int) -> Iterator[bytes]:
    chunked = "HTTP_TRANSFER_ENCODING" in request.META
    if chunked and not request.META.get("wsgi.input_terminated"):  # Django's development server, for one.
        raise BadBody("invalid_payload", "This web server needs a Content-Length.")
    stream = request.META["wsgi.input"] if chunked else request  # Django treats a body without a length as empty.
    try:
        while most and (chunk := stream.read(min(CHUNK_BYTES, most))):
            most -= len(chunk)
            yield chunk
    except OSError:
        raise BadBody("invalid_payload", CUT_SHORT) from None
