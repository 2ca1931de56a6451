"""Reads a request's body, with or without a Content-Length, and never more than a limit of it."""

import threading
from collections.abc import Iterator
from contextlib import suppress

from django.http import HttpRequest, HttpResponse

from triggerhub.values.errors import HubError

MAX_BYTES = 1024 * 1024
MOST_DISCARDED_BYTES = 64 * MAX_BYTES
CHUNK_BYTES = 256 * 1024

_discarding = threading.Semaphore(4)  # So that refused senders who stall cannot hold all the threads.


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
        raise BadBody("invalid_payload", "The body ended early.")
    return body


def require_length(request: HttpRequest) -> None:
    """For a body that neither JSON nor a signature shows to be whole: the server hides that chunks broke off."""
    if "HTTP_TRANSFER_ENCODING" in request.META:
        raise BadBody(
            "invalid_payload", "A body that is empty or not JSON needs a Content-Length, to show it is whole."
        )


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise BadBody("payload_too_large", f"The body is larger than {limit:,} bytes.")


def discard_rest(request: HttpRequest, response: HttpResponse) -> None:
    """Once the response is out. Many clients read no answer until they have sent everything, or see a broken pipe."""

    def discard() -> None:
        if _discarding.acquire(blocking=False):
            try:
                with suppress(BadBody):
                    for _ in _chunks(request, MOST_DISCARDED_BYTES):
                        pass
            finally:
                _discarding.release()

    response._resource_closers.append(discard)  # type: ignore[attr-defined]


def _chunks(request: HttpRequest, most: int) -> Iterator[bytes]:
    # Django takes a body without a length for an empty one.
    stream = request.META["wsgi.input"] if "HTTP_TRANSFER_ENCODING" in request.META else request
    try:
        while most and (chunk := stream.read(min(CHUNK_BYTES, most))):
            most -= len(chunk)
            yield chunk
    except (OSError, RuntimeError):
        raise BadBody("invalid_payload", "The body ended early.") from None
