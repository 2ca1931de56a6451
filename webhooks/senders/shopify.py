import base64

from webhooks.senders.base import Delivery, Sender, any_equal, sign


class Shopify(Sender):
    title = "Shopify"
    is_service = True
    wants_error_status = False  # After four hours of failures it drops the event, and may delete the subscription.
    issues_secret = True
    signature_header = "X-Shopify-Hmac-Sha256"
    id_headers = ("X-Shopify-Webhook-Id", "Shopify-Webhook-Id", "Shopify-Event-Id")
    type_headers = ("X-Shopify-Topic", "Shopify-Topic")
    type_field = ""

    def verify(self, delivery: Delivery, secret: str) -> bool:
        expected = base64.b64encode(sign(secret, "", delivery.body)).decode()
        return any_equal(expected, [self.signature(delivery, "Shopify-Hmac-Sha256")])
