import base64
import re

from webhooks.senders.base import Delivery, Sender, any_equal

LOOPBACK = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)


class Token(Sender):
    signs_body = False

    def verify(self, delivery: Delivery, secret: str) -> bool:
        own = [delivery.header(name) for name in ("X-Trigger-Token", "X-Touba-Trigger-Token", self.header) if name]
        return any_equal(secret, [_credential(delivery.header("Authorization")), *own])


class Open(Sender):
    """For a hub that only this machine can reach. No browser on it, and no proxy before it, may pass a request on."""

    signs_body = False

    def verify(self, delivery: Delivery, secret: str) -> bool:
        host, origin = delivery.header("Host"), delivery.header("Origin")
        return (
            LOOPBACK.fullmatch(host) is not None
            and origin in ("", f"http://{host}")
            and delivery.header("Sec-Fetch-Site") in ("", "same-origin", "none")
            and not delivery.header("Forwarded", "X-Forwarded-For", "X-Forwarded-Proto", "X-Real-IP")
        )


def _credential(authorization: str) -> str:
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() != "basic":
        return value.strip() if scheme.lower() == "bearer" else ""
    try:
        return base64.b64decode(value).decode("latin-1").partition(":")[2]
    except ValueError:
        return ""
