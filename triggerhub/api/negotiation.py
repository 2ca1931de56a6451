from collections.abc import Iterable
from typing import Any

from rest_framework.exceptions import NotAcceptable
from rest_framework.metadata import SimpleMetadata
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request


class FirstRendererOtherwise(DefaultContentNegotiation):
    """An odd Accept header is no reason to refuse an event."""

    def select_renderer(self, request: Request, renderers: Iterable[Any], format_suffix: str | None = None) -> Any:
        try:
            return super().select_renderer(request, renderers, format_suffix)
        except NotAcceptable:
            first = next(iter(renderers))
            return first, first.media_type


class Description(SimpleMetadata):
    """The answer to OPTIONS. DRF's own asks for serializers, and the bodies are in the OpenAPI schema instead."""

    def determine_actions(self, request: Request, view: Any) -> dict[str, Any]:
        return {}
