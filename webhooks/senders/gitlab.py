from webhooks.senders.base import MEBIBYTE, Delivery, any_equal
from webhooks.senders.standard import Standard


class GitLab(Standard):
    """Its plain secret token, or its signing token, which follows Standard Webhooks."""

    title = "GitLab"
    wants_error_status = False  # Four failures in a row disable the webhook for a time, and forty for good.
    issues_secret = False
    max_bytes = 25 * MEBIBYTE
    id_headers = ("webhook-id", "Idempotency-Key")
    type_headers = ("X-Gitlab-Event",)
    type_field = "object_kind"

    def verify(self, delivery: Delivery, secret: str) -> bool:
        return any_equal(secret, [delivery.header("X-Gitlab-Token")]) or super().verify(delivery, secret)

    def needs_body(self, delivery: Delivery) -> bool:
        return bool(self.signature(delivery)) or not delivery.header("X-Gitlab-Token")

    @property
    def complaint(self) -> str:
        return f"The token in X-Gitlab-Token is missing or wrong. {super().complaint}"

    def challenge_reply(self, delivery: Delivery, secret: str) -> dict[str, str]:
        return {}  # A reply would let anyone test guesses at a plain token offline.
