from typing import Any

from webhooks.senders.base import MEBIBYTE, PONG, Delivery, Sender, any_equal, field, sign


class GitHub(Sender):
    title = "GitHub"
    is_service = True
    wants_error_status = False  # It never tries again by itself.
    max_bytes = 25 * MEBIBYTE
    signature_header = "X-Hub-Signature-256"
    id_headers = ("X-GitHub-Delivery",)
    type_headers = ("X-GitHub-Event",)

    def verify(self, delivery: Delivery, secret: str) -> bool:
        return any_equal(f"sha256={sign(secret, '', delivery.body).hex()}", [self.signature(delivery)])

    def event_types(self, delivery: Delivery, payload: Any) -> list[Any]:
        event, action = delivery.header(*self.type_headers), field(payload, "action")
        return [event, action and f"{event}.{action}"]

    def handshake(self, delivery: Delivery, payload: Any) -> dict[str, Any] | None:
        return PONG if delivery.header(*self.type_headers) == "ping" else None
