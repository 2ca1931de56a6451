"""Requests as each sender signs them: with its maker's library where there is one."""

import base64
import hmac
import json
import time
from datetime import UTC, datetime

from slack_sdk.signature import SignatureVerifier
from standardwebhooks import Webhook

SECRET = f"whsec_{base64.b64encode(b'the secret of these tests').decode()}"
OTHER_SECRET = f"whsec_{base64.b64encode(b'the secret of another one').decode()}"


def digest(secret, body):
    return hmac.digest(secret.encode(), body, "sha256")


def token(body, secret, id, at):
    return {"Authorization": f"Bearer {secret}", "X-Event-Id": id}


def plain_hmac(body, secret, id, at):
    return {"X-Signature-256": f"sha256={digest(secret, body).hex()}", "X-Event-Id": id}


def standard(body, secret, id, at):
    signature = Webhook(secret).sign(id, datetime.fromtimestamp(at, UTC), body)
    return {"webhook-id": id, "webhook-timestamp": str(at), "webhook-signature": signature}


def github(body, secret, id, at):
    return {"X-Hub-Signature-256": f"sha256={digest(secret, body).hex()}", "X-GitHub-Delivery": id}


def stripe(body, secret, id, at):
    from stripe import WebhookSignature

    return {"Stripe-Signature": WebhookSignature.generate_signature_header(body.decode(), secret, at)}


def slack(body, secret, id, at):
    signature = SignatureVerifier(secret).generate_signature(timestamp=str(at), body=body)
    return {"X-Slack-Signature": signature, "X-Slack-Request-Timestamp": str(at)}


def shopify(body, secret, id, at):
    return {"X-Shopify-Hmac-Sha256": base64.b64encode(digest(secret, body)).decode(), "X-Shopify-Webhook-Id": id}


def grafana(body, secret, id, at):
    signature = digest(secret, f"{at}:".encode() + body).hex()
    return {"X-Grafana-Alerting-Signature": signature, "X-Grafana-Alerting-Timestamp": str(at), "X-Event-Id": id}


def dbt(body, secret, id, at):
    return {"Authorization": digest(secret, body).hex()}


SIGNERS = {
    "token": token,
    "hmac": plain_hmac,
    "standard": standard,
    "github": github,
    "gitlab": standard,
    "stripe": stripe,
    "slack": slack,
    "shopify": shopify,
    "grafana": grafana,
    "dbt": dbt,
}
ID_FIELDS = {"stripe": "id", "slack": "event_id", "dbt": "eventId"}
TIMED = ["standard", "gitlab", "stripe", "slack", "grafana"]


def accepted(scheme):
    """The HTTP status."""
    return 200 if scheme == "slack" else 202


def signed(scheme, payload=None, id="delivery-1", secret=SECRET, age=0):
    """A body and its headers. Bytes are sent as they are."""
    if not isinstance(payload, bytes):
        own_id = {ID_FIELDS[scheme]: id} if scheme in ID_FIELDS else {}
        payload = json.dumps({"word": "grüß", **own_id, **(payload or {})}, ensure_ascii=False).encode()
    return payload, SIGNERS[scheme](payload, secret, id, int(time.time()) - age)
