from typing import Any

from webhooks.senders.base import PONG, Delivery, Sender, any_equal, field, sign


class Slack(Sender):
    title = "Slack"
    issues_secret = signs_time = True
    signature_header = "X-Slack-Signature"
    id_field = "event_id"
    type_headers = ()

    def verify(self, delivery: Delivery, secret: str) -> bool:
        timestamp = delivery.header("X-Slack-Request-Timestamp")
        expected = f"v0={sign(secret, f'v0:{timestamp}:', delivery.body).hex()}"
        return any_equal(expected, [self.signature(delivery)]) and self.is_fresh(delivery, timestamp)

    def delivery_id(self, delivery: Delivery, payload: Any) -> Any:
        return super().delivery_id(delivery, payload) or field(payload, "trigger_id")  # A command's or interaction's.

    def event_types(self, delivery: Delivery, payload: Any) -> list[Any]:
        return [field(field(payload, "event"), "type"), field(payload, "command"), field(payload, "type")]

    def handshake(self, delivery: Delivery, payload: Any) -> dict[str, Any] | None:
        if field(payload, "type") == "url_verification":
            return {"challenge": str(field(payload, "challenge"))}
        return PONG if field(payload, "ssl_check") else None
