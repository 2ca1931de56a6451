"""The content security policy: a page loads only what the hub serves as files, and runs nothing inline."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

HEADER = "Content-Security-Policy"
STRICT = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; object-src 'none'"
Handler = Callable[[HttpRequest], HttpResponse]


def content_security_policy(handle: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = handle(request)
        response.headers.setdefault(HEADER, STRICT)
        return response

    return middleware
