from webhooks.senders.base import Delivery, Sender, any_equal, sign


class Hmac(Sender):
    signature_header = "X-Signature-256"

    def verify(self, delivery: Delivery, secret: str) -> bool:
        given = self.signature(delivery, "X-Touba-Signature").lower().removeprefix("sha256=")
        return any_equal(sign(secret, "", delivery.body).hex(), [given])
