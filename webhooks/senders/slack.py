import html
from typing import Any

from webhooks.senders.base import PONG, Delivery, Sender, any_equal, field, sign

# For these types, Slack would take a response body as an instruction to change the dialog or the message.
WANT_NO_BODY = ("view_submission", "dialog_submission", "interactive_message")


class Slack(Sender):
    title = "Slack"
    is_service = True
    wants_error_status = False  # It retries an event for minutes, and a command never.
    accepted_status = 200
    issues_secret = signs_time = True
    signature_header = "X-Slack-Signature"
    id_field = "event_id"
    type_headers = ()

    def verify(self, delivery: Delivery, secret: str) -> bool:
        timestamp = delivery.header("X-Slack-Request-Timestamp")
        expected = f"v0={sign(secret, f'v0:{timestamp}:', delivery.body).hex()}"
        return any_equal(expected, [self.signature(delivery)]) and self.is_fresh(delivery, timestamp)

    def is_unsigned_ping(self, delivery: Delivery) -> bool:
        return not self.signature(delivery) and b"ssl_check=1" in delivery.body.split(b"&", 10)

    def delivery_id(self, delivery: Delivery, payload: Any) -> Any:
        return super().delivery_id(delivery, payload) or field(payload, "trigger_id")  # A command's or interaction's.

    def event_types(self, delivery: Delivery, payload: Any) -> list[Any]:
        return [field(field(payload, "event"), "type"), field(payload, "command"), field(payload, "type")]

    def handshake(self, delivery: Delivery, payload: Any) -> dict[str, Any] | None:
        if field(payload, "type") == "url_verification":
            return {"challenge": str(field(payload, "challenge"))}
        return PONG if field(payload, "ssl_check") else None

    def reply(self, answer: dict[str, Any], payload: Any) -> dict[str, Any] | None:
        if field(payload, "command"):  # Slack shows the text to whoever typed the command.
            text = f"{answer['status'].capitalize()}. {answer['message']}".strip()
            return answer | {"text": html.escape(text, quote=False)}
        return None if field(payload, "type") in WANT_NO_BODY else answer
