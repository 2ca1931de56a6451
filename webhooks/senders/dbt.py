from webhooks.senders.base import Delivery, Sender, any_equal, sign


class Dbt(Sender):
    title = "dbt"
    is_service = True
    wants_error_status = False  # It gives up after five retries.
    issues_secret = True
    signature_header = "Authorization"
    id_field = "eventId"
    type_headers = ()
    type_field = "eventType"

    def verify(self, delivery: Delivery, secret: str) -> bool:
        return any_equal(sign(secret, "", delivery.body).hex(), [self.signature(delivery)])
