from typing import Any

from webhooks.senders.base import Delivery, Sender, any_equal, field, sign


class Slack(Sender):
    signature_header = "X-Slack-Signature"

    def verify(self, delivery: Delivery, secret: str) -> bool:
        timestamp = delivery.header("X-Slack-Request-Timestamp")
        expected = f"v0={sign(secret, f'v0:{timestamp}:', delivery.body).hex()}"
        return any_equal(expected, [self.signature(delivery)]) and self.is_fresh(delivery, timestamp)

    def delivery_id(self, delivery: Delivery, payload: Any) -> Any:
        return field(payload, "event_id") or field(payload, "trigger_id")  # Commands and interactions have the latter.

    def event_types(self, delivery: Delivery, payload: Any) -> list[Any]:
        return [field(field(payload, "event"), "type"), field(payload, "command"), field(payload, "type")]

    def handshake(self, delivery: Delivery, payload: Any) -> dict[str, Any] | None:
        return {"challenge": field(payload, "challenge")} if field(payload, "type") == "url_verification" else None
