"""Triggers affected by another's pause: those inside a paused composite, and joins with a paused input."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Self

from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Coalesce

from triggerhub.models import Subscription, Trigger
from triggerhub.models.trigger import Triggers
from triggerhub.triggers import TriggerSettings
from triggerhub.triggers.topics import job_topic
from triggerhub.values.names import Address


@dataclass(frozen=True)
class Pauses:
    triggers: set[Address]
    jobs: set[Address]
    """The jobs that have triggers, all of which are paused."""

    @classmethod
    def load(cls) -> Self:
        started = Exists(Trigger.objects.roots().filter(enabled=True, job=OuterRef("job")))
        rows = Trigger.objects.filter(enabled=False).values_list(
            "namespace", "name", "job__namespace", "job__name", started
        )
        return cls({Address(*row[:2]) for row in rows}, {Address(*row[2:4]) for row in rows if not row[4]})

    def around(self, trigger: Trigger) -> str:
        """The name of a paused composite that it is part of; empty if there is none."""
        outer = accumulate(trigger.name.split(".")[:-1], "{}.{}".format)
        return next((name for name in outer if (trigger.namespace, name) in self.triggers), "")

    def blocking(self, trigger: Trigger) -> list[str]:
        """The paused inputs without which it cannot fire, in words."""
        if not trigger.enabled or not (self.triggers and (trigger.settings.join or trigger.settings.children)):
            return []
        return self._blocking(trigger.address, trigger.settings)

    def _blocking(self, address: Address, settings: TriggerSettings) -> list[str]:
        if address in self.triggers:
            return [f"its input {address.name.partition('.')[2]} is paused"]
        inputs = [
            self._blocking(address._replace(name=f"{address.name}.{name}"), child)
            for name, child in settings.children.items()
        ]
        if not settings.join:
            return [cause for causes in inputs for cause in causes] if all(inputs) else []
        idle = [job for job in settings.upstream_jobs() if Address.of(job, address.namespace) in self.jobs]
        return [cause for causes in inputs for cause in causes] + [f"every trigger of {job} is paused" for job in idle]

    def blocked(self, triggers: Triggers) -> list[int]:
        """The ids of the root triggers among these that cannot fire because an input is paused."""
        composites = Trigger.objects.filter(enabled=False, root__isnull=False).values("root")
        following = Subscription.objects.filter(topic__among=[job_topic(job) for job in self.jobs])
        suspects = Q(pk__in=composites) | Q(pk__in=following.values(outermost=Coalesce("trigger__root", "trigger")))
        return [each.pk for each in triggers.filter(suspects, enabled=True) if self.blocking(each)]
