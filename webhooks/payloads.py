"""A body as a payload, under a trigger's contract."""

from typing import Any
from urllib.parse import parse_qs

from triggerhub.api.bodies import BadBody
from triggerhub.values.data import load_json
from webhooks.trigger import Payload

FORM = "application/x-www-form-urlencoded"
MOST_FIELDS = 10_000


def read_payload(contract: Payload, content_type: str, body: bytes, query: str) -> tuple[Any, bool]:
    """The payload, and whether its values are all text. Without a body, the query string is the payload."""
    if contract.content_types is not None and content_type not in contract.content_types and (body or content_type):
        raise BadBody("content_type", f"The content type must be {' or '.join(contract.content_types)}.")
    if not body.strip():
        if contract.format == "json":
            raise BadBody("invalid_payload", "The body is empty, and must be JSON.")
        return _form(query.encode("latin-1")), True
    format = _format(contract, content_type, body)
    try:
        if format == "json":
            return load_json(body), False
        if format == "text":
            return body.decode("utf-8-sig"), True
        form = _form(body)
        wrapped = form.get("payload") if len(form) == 1 else None  # GitHub's and Slack's forms hold JSON this way.
        return (
            (load_json(wrapped.encode()), False)
            if isinstance(wrapped, str) and _is_json(wrapped.encode())
            else (form, True)
        )
    except UnicodeDecodeError:
        raise BadBody("invalid_payload", "The body is not UTF-8 text.") from None
    except ValueError as error:
        raise BadBody("invalid_payload", f"The body is {error}.") from None


def _format(contract: Payload, content_type: str, body: bytes) -> str:
    if content_type in ("application/json", "text/json") or content_type.endswith("+json"):
        format = "json"
    elif content_type in (FORM, ""):
        format = "json" if _is_json(body) else "form"  # curl calls JSON a form unless it is told otherwise.
    else:
        format = "text" if content_type.startswith("text/") and contract.format == "text" else ""
    if contract.content_types or contract.format == "text":
        return contract.format or format or "json"
    if not format or contract.format not in (None, format):
        wanted = {"json": "application/json", "form": FORM}.get(contract.format or "", f"application/json or {FORM}")
        raise BadBody("content_type", f"The content type must be {wanted}.")
    return format


def _is_json(body: bytes) -> bool:
    return body[:1024].removeprefix(b"\xef\xbb\xbf").lstrip().startswith((b"{", b"["))


def _form(encoded: bytes) -> dict[str, Any]:
    try:
        fields = parse_qs(encoded.decode(), keep_blank_values=True, errors="strict", max_num_fields=MOST_FIELDS)
    except ValueError:
        raise BadBody(
            "invalid_payload", f"A form or query must be UTF-8, with at most {MOST_FIELDS:,} fields."
        ) from None
    return {name: values[0] if len(values) == 1 else values for name, values in fields.items()}
