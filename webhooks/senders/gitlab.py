from webhooks.senders.base import MEBIBYTE, Delivery, any_equal
from webhooks.senders.standard import Standard


class GitLab(Standard):
    """Its plain secret token, or its signing token, which follows Standard Webhooks."""

    max_bytes = 25 * MEBIBYTE
    id_headers = ("webhook-id", "Idempotency-Key")
    type_headers = ("X-Gitlab-Event",)
    type_field = "object_kind"

    def verify(self, delivery: Delivery, secret: str) -> bool:
        return any_equal(secret, [delivery.header("X-Gitlab-Token")]) or super().verify(delivery, secret)
