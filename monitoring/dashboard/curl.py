"""A shell command that calls a webhook as its sender would. Secrets come from the shell's variables."""

import json
import shlex
from typing import Any, NamedTuple
from urllib.parse import urlencode

from monitoring.dashboard.samples import placed, sample_payload
from triggerhub.models import Trigger
from triggerhub.models.links import endpoint_of
from triggerhub.values.placeholders import as_text

FORM = "application/x-www-form-urlencoded"
NOW, NEW_ID = "TIME=$(date +%s)", "ID=$(openssl rand -hex 8)"
HEX = "openssl dgst -sha256 -hmac \"$WEBHOOK_SECRET\" | sed 's/.* //'"
BASE64 = 'openssl dgst -sha256 -hmac "$WEBHOOK_SECRET" -binary | openssl base64'
STANDARD_KEY = "KEY=$(printf %s \"${WEBHOOK_SECRET#whsec_}\" | openssl base64 -d -A | od -An -v -tx1 | tr -d ' \\n')"
STANDARD = 'openssl dgst -sha256 -mac HMAC -macopt "hexkey:$KEY" -binary | openssl base64'


class Signing(NamedTuple):
    value: str
    """The value of the signature header."""
    signed: str = "$BODY"
    digest: str = HEX
    setup: tuple[str, ...] = ()
    headers: tuple[str, ...] = ()


SIGNINGS = {
    "hmac": Signing("sha256=$SIGNATURE"),
    "github": Signing("sha256=$SIGNATURE"),
    "dbt": Signing("$SIGNATURE"),
    "grafana": Signing("$SIGNATURE"),
    "shopify": Signing("$SIGNATURE", digest=BASE64),
    "stripe": Signing("t=$TIME,v1=$SIGNATURE", "$TIME.$BODY", setup=(NOW,)),
    "slack": Signing("v0=$SIGNATURE", "v0:$TIME:$BODY", setup=(NOW,), headers=("X-Slack-Request-Timestamp: $TIME",)),
    "standard": Signing(
        "v1,$SIGNATURE",
        "$ID.$TIME.$BODY",
        STANDARD,
        (NOW, STANDARD_KEY),
        ("webhook-id: $ID", "webhook-timestamp: $TIME"),
    ),
}
PLAIN = {"token": "Authorization: Bearer $WEBHOOK_TOKEN", "gitlab": "X-Gitlab-Token: $WEBHOOK_TOKEN"}


class Curl(NamedTuple):
    command: str
    variables: list[tuple[str, str | None]]
    """The shell variables to set first, each with the name of its stored secret, or None for a generated one."""


def curl_for(trigger: Trigger, generated: str = "") -> Curl:
    """`generated` is the secret that the hub has just made, to be filled in."""
    settings: Any = trigger.settings  # The webhook type lives in an app that this one does not import.
    endpoint, auth = endpoint_of(trigger), settings.auth
    assert endpoint
    content_type, body, type_headers = _request(settings, sample_payload(settings, trigger.job.settings.parameters))
    lines, headers, variables, data = [], [], [], shlex.quote(body)
    if auth.scheme in PLAIN:
        headers, variables = [PLAIN[auth.scheme]], [("WEBHOOK_TOKEN", auth.secret)]
    elif signing := _signing(auth):
        lines = [f"BODY={data}", *signing.setup, f'SIGNATURE=$(printf %s "{signing.signed}" | {signing.digest})']
        headers = [f"{endpoint['header']}: {signing.value}", *signing.headers]
        variables, data = [("WEBHOOK_SECRET", auth.secret)], '"$BODY"'
    if auth.token:
        headers.append("X-Trigger-Token: $WEBHOOK_SECOND_TOKEN")
        variables.append(("WEBHOOK_SECOND_TOKEN", auth.token))
    if not any("$ID" in header for header in headers):
        headers.append(f"{next(iter(settings.sender.id_headers), 'X-Event-Id')}: $ID")
    lines.insert(0, NEW_ID)
    if generated:
        lines.insert(0, f"{variables.pop(0)[0]}={shlex.quote(generated)}")
    quoted = [
        *(f'"{header}"' for header in headers),
        *map(shlex.quote, [f"Content-Type: {content_type}", *type_headers]),
    ]
    call = [f"curl {shlex.quote(endpoint['url'])}", *(f"-H {header}" for header in quoted), f"--data-raw {data}"]
    return Curl("\n".join([*lines, " \\\n  ".join(call)]), variables)


def _signing(auth: Any) -> Signing | None:
    if auth.scheme == "grafana" and auth.timestamp_header:
        return Signing("$SIGNATURE", "$TIME:$BODY", setup=(NOW,), headers=(f"{auth.timestamp_header}: $TIME",))
    return SIGNINGS.get(auth.scheme)


def _request(settings: Any, payload: Any) -> tuple[str, str, list[str]]:
    """The content type, the body, and the header that names the event's type if it needs one."""
    sender, contract, headers = settings.sender, settings.payload, []
    if settings.events:
        event = settings.events[0].replace("*", "example")
        if sender.type_headers and settings.auth.scheme != "slack":
            headers = [f"{sender.type_headers[0]}: {event}"]
        else:
            payload = placed(payload, f"$.{sender.type_field}", event)
    content_type = next(iter(contract.content_types or ()), None)
    if contract.format == "text":
        return content_type or "text/plain", as_text(payload or "example"), headers
    if (contract.format == "form" or (content_type == FORM and not contract.format)) and isinstance(payload, dict):
        return content_type or FORM, urlencode({key: as_text(value) for key, value in payload.items()}), headers
    return content_type or "application/json", json.dumps(payload), headers
