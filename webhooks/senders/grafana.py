from webhooks.senders.base import Delivery, Sender, any_equal, sign


class Grafana(Sender):
    title = "Grafana"
    is_service = True
    wants_error_status = False  # It does not retry after an error response.
    signs_time = True
    signature_header = "X-Grafana-Alerting-Signature"
    type_field = "status"

    def verify(self, delivery: Delivery, secret: str) -> bool:
        # The contact point names the timestamp's header, and signs without one unless it does.
        timestamp = delivery.header(
            self.timestamp_header or "X-Grafana-Alerting-Signature-Timestamp", "X-Grafana-Alerting-Timestamp"
        )
        expected = sign(secret, f"{timestamp}:" if timestamp else "", delivery.body).hex()
        timely = self.is_fresh(delivery, timestamp) if timestamp else not self.timestamp_header
        return any_equal(expected, [self.signature(delivery)]) and timely
