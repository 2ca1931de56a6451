import base64

from webhooks.senders.base import Delivery, Sender, any_equal, sign


class Standard(Sender):
    """Standard Webhooks, and Svix's names for the same headers."""

    is_service = True  # Svix retries for a day, and disables an endpoint that fails for five.
    issues_secret = signs_time = True
    signature_header = "webhook-signature"
    id_headers = ("webhook-id", "svix-id")

    def verify(self, delivery: Delivery, secret: str) -> bool:
        id, timestamp = delivery.header("webhook-id", "svix-id"), delivery.header("webhook-timestamp", "svix-timestamp")
        key = _key(secret)
        expected = _versioned(sign(key, f"{id}.{timestamp}.", delivery.body))
        signatures = self.signature(delivery, "svix-signature").split()
        return bool(key and id) and any_equal(expected, signatures) and self.is_fresh(delivery, timestamp)

    def challenge_reply(self, delivery: Delivery, secret: str) -> dict[str, str]:
        if not (challenge := delivery.header("webhook-challenge")):
            return {}
        key = sign(_key(secret), "wev-v1", b"")  # A derived key, so that a reply cannot be used as a signature.
        return {"webhook-challenge-response": _versioned(sign(key, challenge, b""))}


def _key(secret: str) -> bytes:
    try:
        return base64.b64decode(f"{secret.removeprefix('whsec_')}==")
    except ValueError:
        return b""


def _versioned(signature: bytes) -> str:
    return f"v1,{base64.b64encode(signature).decode()}"
