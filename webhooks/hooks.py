"""Webhook triggers with their secrets, remembered so that a request costs no query."""

import time
from dataclasses import dataclass

from django.db.models import QuerySet

from triggerhub.models import Secret, Source, Trigger, clock
from triggerhub.models.cache import until_definitions_change
from webhooks.senders.base import Delivery
from webhooks.senders.token import Token
from webhooks.trigger import WebhookTrigger, path_topic


@dataclass(frozen=True)
class Keys:
    current: str
    previous: str = ""
    previous_until: float = 0
    """By the monotonic clock."""

    @classmethod
    def of(cls, secret: Secret) -> "Keys":
        if secret.previous_until is None:
            return cls(secret.reveal())
        left = (secret.previous_until - clock.now()).total_seconds()
        return cls(secret.reveal(), secret.reveal_previous(), time.monotonic() + left)

    def valid(self) -> list[str]:
        return [self.current, self.previous] if time.monotonic() < self.previous_until else [self.current]


@dataclass(frozen=True)
class Hook:
    trigger_id: int
    name: str
    settings: WebhookTrigger
    keys: dict[str, Keys]

    def opens_for(self, delivery: Delivery) -> bool:
        auth, sender = self.settings.auth, self.settings.sender
        if self.settings.unauthenticated:
            return sender.verify(delivery, "")
        checks = [(sender, auth.secret or self.settings.generated_secret(self.name))]
        checks += [(Token(), auth.token)] if auth.token else []
        return all(
            name in self.keys and any(checker.verify(delivery, key) for key in self.keys[name].valid())
            for checker, name in checks
        )


@until_definitions_change
def by_reference(reference: str) -> list[Hook]:
    return _hooks(Trigger.objects.addressed(reference))


@until_definitions_change
def by_path(path: str) -> list[Hook]:
    return _hooks(Trigger.objects.filter(subscriptions__topic=path_topic(path))) if path.isprintable() else []


@until_definitions_change
def by_source(reference: str) -> list[Hook]:
    return _hooks(Trigger.objects.filter(source__in=Source.objects.addressed(reference)))


def _hooks(triggers: QuerySet[Trigger]) -> list[Hook]:
    hooks = []
    for trigger in triggers.filter(type="webhook").only("namespace", "name", "spec").order_by("pk"):
        settings = trigger.settings
        assert isinstance(settings, WebhookTrigger)
        names = {*settings.secret_names, settings.generated_secret(trigger.name)} - {None}
        secrets = Secret.objects.filter(namespace=trigger.namespace, name__in=names)
        hooks.append(Hook(trigger.pk, trigger.name, settings, {secret.name: Keys.of(secret) for secret in secrets}))
    return hooks
