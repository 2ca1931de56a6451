from webhooks.senders.base import Delivery, Sender, any_equal, sign


class Stripe(Sender):
    title = "Stripe"
    is_service = True  # It retries for three days.
    issues_secret = signs_time = True
    signature_header = "Stripe-Signature"
    id_field = "id"
    type_headers = ()

    def verify(self, delivery: Delivery, secret: str) -> bool:
        parts = [part.strip().partition("=") for part in self.signature(delivery).split(",")]
        timestamp = next((value for name, _, value in parts if name == "t"), "")
        expected = sign(secret, f"{timestamp}.", delivery.body).hex()
        signatures = [value for name, _, value in parts if name == "v1"]
        return any_equal(expected, signatures) and self.is_fresh(delivery, timestamp)
