"""Webhook triggers with their secrets, cached so that a request needs no query."""

import logging
import time
from dataclasses import dataclass

from django.db.models import QuerySet

from triggerhub.models import Secret, Source, Trigger, clock
from triggerhub.models.cache import until_definitions_change
from triggerhub.models.secret import WrongKey, read_file
from webhooks.senders.base import Delivery, Sender
from webhooks.senders.token import Token
from webhooks.trigger import WebhookTrigger, path_topic

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Keys:
    stored: str
    previous: tuple[tuple[str, float], ...] = ()
    """Older values, each with the end of its overlap by the monotonic clock."""
    file: str = ""
    """The path of the secret's file, if it has one. Then `stored` holds the secret's name instead of its value."""

    @classmethod
    def of(cls, secret: Secret) -> Keys:
        if secret.file:
            return cls(secret.name, file=secret.file)
        if not secret.previous:
            return cls(secret.reveal())
        offset = time.monotonic() - clock.now().timestamp()
        return cls(secret.reveal(), tuple((value, until + offset) for value, until in secret.reveal_previous()))

    @property
    def current(self) -> str:
        try:
            return read_file(self.file, self.stored) if self.file else self.stored
        except WrongKey as error:  # The caller has not proved itself, so it is not told the path.
            logger.warning("%s", error)
            raise WrongKey("This trigger's secret cannot be read from its file.") from None

    def valid(self) -> list[str]:
        return [self.current, *(value for value, until in self.previous if time.monotonic() < until)]


@dataclass(frozen=True)
class Hook:
    trigger_id: int
    settings: WebhookTrigger
    credentials: list[tuple[Sender, Keys]]
    """A request must pass the check of each. The trigger's own scheme comes first."""

    def objection(self, delivery: Delivery) -> str | None:
        """Why the request's credentials are refused, or None if they are valid."""
        for sender, keys in self.credentials:
            if not any(sender.verify(delivery, key) for key in keys.valid()):
                return sender.complaint
        return None

    def challenge_reply(self, delivery: Delivery) -> dict[str, str]:
        sender, keys = self.credentials[0]
        return sender.challenge_reply(delivery, keys.current)


@until_definitions_change
def by_reference(reference: str) -> list[Hook]:
    return _hooks(Trigger.objects.addressed(reference))


@until_definitions_change
def by_path(path: str) -> list[Hook]:
    return _hooks(Trigger.objects.filter(subscriptions__topic=path_topic(path))) if path.isprintable() else []


@until_definitions_change
def by_source(reference: str) -> list[Hook]:
    triggers = Trigger.objects.filter(source__in=Source.objects.addressed(reference))
    return _hooks(triggers.exclude(pk__in=[trigger.pk for trigger in triggers if trigger.settings.unreadable]))


def _hooks(triggers: QuerySet[Trigger]) -> list[Hook]:
    webhooks = triggers.filter(type="webhook").only("namespace", "name", "spec").order_by("pk")
    return [_hook(trigger) for trigger in webhooks]


def _hook(trigger: Trigger) -> Hook:
    settings = trigger.settings
    if not isinstance(settings, WebhookTrigger):  # The caller is not authenticated yet, so it is not told the cause.
        raise WrongKey("This trigger's stored definition cannot be read; save it again.")
    own, token = settings.auth.secret or settings.generated_secret(trigger.name), settings.auth.token
    if own is None:
        return Hook(trigger.pk, settings, [(settings.sender, Keys(""))])
    needs = [(settings.sender, own), *([(Token(), token)] if token else [])]
    secrets = Secret.objects.filter(namespace=trigger.namespace, name__in=[name for _, name in needs])
    keys = {secret.name: Keys.of(secret) for secret in secrets}
    for _, name in needs:
        if name not in keys:
            raise WrongKey(f"Secret '{name}' has been removed; store it again.")
    return Hook(trigger.pk, settings, [(sender, keys[name]) for sender, name in needs])
