from django.apps import AppConfig


class WebhooksConfig(AppConfig):
    name = "webhooks"

    def ready(self) -> None:
        from triggerhub.triggers import TYPES
        from webhooks.trigger import WebhookTrigger

        TYPES.add(WebhookTrigger)
