import base64
import re

from webhooks.senders.base import Delivery, Sender, any_equal

LOOPBACK_HOST = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
LOOPBACK_PEER = re.compile(r"(::ffff:)?127(\.\d{1,3}){3}|::1")


class Token(Sender):
    signs_body = False
    complaint = "The token is missing or wrong."

    def verify(self, delivery: Delivery, secret: str) -> bool:
        own = [delivery.header(name) for name in ("X-Trigger-Token", "X-Touba-Trigger-Token", self.header) if name]
        return any_equal(secret, [_credential(delivery.header("Authorization")), *own])


class Open(Sender):
    """No authentication. It accepts only direct requests from this machine, and none from proxies or other sites."""

    signs_body = False
    complaint = "A trigger without authentication takes requests only from this machine, not from a proxy or web page."

    def verify(self, delivery: Delivery, secret: str) -> bool:
        host, origin = delivery.header("Host"), delivery.header("Origin")
        return (
            LOOPBACK_PEER.fullmatch(delivery.peer) is not None  # Another WSGI server may listen anywhere.
            and LOOPBACK_HOST.fullmatch(host) is not None  # A page can have its own name resolve to loopback.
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
