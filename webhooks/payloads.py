"""Parses a request body into a payload, following the trigger's `payload` settings."""

from typing import Any
from urllib.parse import parse_qs

from triggerhub.api.bodies import BadBody
from triggerhub.values.data import load_json
from webhooks.trigger import Payload

FORM = "application/x-www-form-urlencoded"
MOST_FIELDS = 10_000


def read_payload(contract: Payload, content_type: str, body: bytes, query: bytes) -> tuple[Any, bool]:
    """The payload, and whether its values are all text. Without a body, the query string is the payload."""
    if not body or body.isspace():
        if contract.content_types and content_type:
            format_of(contract, content_type, body)
        if contract.format == "json":
            raise BadBody("invalid_payload", "The body is empty, and must be JSON.")
        return _form(query), True
    format = format_of(contract, content_type, body)
    if format == "json":
        return read_json(body), False
    if format == "text":
        return _text(body), True
    form = _form(body)
    wrapped = form.get("payload") if len(form) == 1 else None  # GitHub's and Slack's forms hold JSON this way.
    if isinstance(wrapped, str) and _is_json(wrapped.encode()):
        return read_json(wrapped.encode()), False
    return form, True


def format_of(contract: Payload, content_type: str, body: bytes) -> str:
    """How to read a body, if the contract takes it."""
    if content_type in ("application/json", "text/json") or content_type.endswith("+json"):
        apparent = "json"
    elif content_type in (FORM, ""):
        apparent = "json" if _is_json(body) else "form"  # By default curl labels a JSON body as a form.
    else:
        apparent = None
    if contract.content_types:
        wanted, taken = contract.content_types, content_type in contract.content_types
    else:
        wanted = [name for format, name in (("json", "application/json"), ("form", FORM)) if contract.takes(format)]
        taken = contract.format == "text" or (apparent is not None and contract.takes(apparent))
    if not taken:
        raise BadBody("content_type", f"The content type must be {' or '.join(wanted)}.")
    return contract.format or apparent or "json"


def read_json(body: bytes) -> Any:
    try:
        return load_json(body)
    except ValueError as error:
        raise BadBody("invalid_payload", f"The body is {error}.") from None


def _is_json(body: bytes) -> bool:
    return body[:1024].removeprefix(b"\xef\xbb\xbf").lstrip().startswith((b"{", b"["))


def _text(body: bytes) -> str:
    try:
        return body.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadBody("invalid_payload", f"The body or query is not UTF-8 text (at byte {error.start}).") from None


def _form(encoded: bytes) -> dict[str, Any]:
    try:
        fields = parse_qs(_text(encoded), keep_blank_values=True, errors="strict", max_num_fields=MOST_FIELDS)
    except UnicodeDecodeError:
        raise BadBody("invalid_payload", "A field of the form or query is not UTF-8 text.") from None
    except ValueError:
        raise BadBody("invalid_payload", f"The form or query has more than {MOST_FIELDS:,} fields.") from None
    return {name: values[0] if len(values) == 1 else values for name, values in fields.items()}
