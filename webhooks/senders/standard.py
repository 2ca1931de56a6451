import base64

from webhooks.senders.base import Delivery, Sender, any_equal, sign


class Standard(Sender):
    """Standard Webhooks, and Svix's names for the same headers."""

    signature_header = "webhook-signature"
    id_headers = ("webhook-id", "svix-id")

    def verify(self, delivery: Delivery, secret: str) -> bool:
        id, timestamp = delivery.header("webhook-id", "svix-id"), delivery.header("webhook-timestamp", "svix-timestamp")
        try:
            key = base64.b64decode(f"{secret.removeprefix('whsec_')}==")
        except ValueError:
            return False
        expected = f"v1,{base64.b64encode(sign(key, f'{id}.{timestamp}.', delivery.body)).decode()}"
        signatures = self.signature(delivery, "svix-signature").split()
        return bool(key and id) and any_equal(expected, signatures) and self.is_fresh(delivery, timestamp)
