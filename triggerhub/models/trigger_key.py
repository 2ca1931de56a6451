from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any, Self

from django.db import models
from django.db.models import Q

from triggerhub.models.job import Job
from triggerhub.models.trigger import Trigger
from triggerhub.values.brief import in_brief
from triggerhub.values.data import short_hash, whole_as_int

FAILURES_KEPT = timedelta(days=1)
KEY_STATES = ("cooling", "failing", "holding", "running")


def key_is(state: str, now: datetime) -> Q:
    """The filter for a state. A key can be in several states at once."""
    return {
        "cooling": Q(cooldown_until__gt=now),
        "failing": Q(failures__gt=0),
        "holding": Q(held__gt=0),
        "running": Q(unfinished__gt=0),
    }[state]


class TriggerKeys(models.QuerySet["TriggerKey"]):
    def live(self, now: datetime) -> Self:
        """Leave out idle keys that the scheduler has not removed yet."""
        return self.filter(Q(*(key_is(state, now) for state in KEY_STATES), _connector=Q.OR))


class TriggerKey(models.Model):
    """The pacing of a trigger with `per`, for one value of those arguments. An idle key has no row."""

    FIXED = ("trigger", "values")

    id = models.CharField(max_length=32, primary_key=True)  # A hash of `trigger` and `values`.
    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="keys", db_index=False)
    values = models.JSONField(default=dict)
    # These have the same meaning as on Trigger.
    unfinished = models.PositiveIntegerField(default=0)
    held = models.PositiveIntegerField(default=0)
    failures = models.PositiveIntegerField(default=0)
    cooldown_until = models.DateTimeField(null=True)
    release_at = models.DateTimeField(null=True)
    due_at = models.DateTimeField(null=True)  # `release_at` while it holds events; otherwise when it expires.

    objects = TriggerKeys.as_manager()

    class Meta:
        verbose_name = "key"
        indexes = [models.Index(fields=["trigger", "due_at", "id"], name="key_due")]

    def __str__(self) -> str:
        return in_brief(self.values) or "backfills"

    @classmethod
    def blank(cls, trigger: Trigger, job: Job, arguments: Mapping[str, Any], backfill: object = None) -> Self:
        """An unsaved key for these arguments. Backfills share one key, because their concurrency spans all slots."""
        parameters, values = job.settings.parameters, {}
        for name in () if backfill else trigger.settings.per:
            value = arguments.get(name, parameters[name].default if name in parameters else None)
            values[name] = whole_as_int(value)
        id = short_hash([trigger.pk, values])
        return cls(id=id, trigger_id=trigger.pk, values=values)

    def cooling_down(self, now: datetime) -> bool:
        return self.cooldown_until is not None and now < self.cooldown_until

    def is_idle(self, now: datetime) -> bool:
        return not (self.held or self.unfinished or self.failures or self.cooling_down(now))

    def deadline(self) -> datetime | None:
        if self.held or self.unfinished or not self.cooldown_until:
            return self.release_at if self.held else None
        # On a whole second, so that the scheduler removes many keys in one pass.
        idle_at = self.cooldown_until.replace(microsecond=0) + timedelta(seconds=1)
        return idle_at + FAILURES_KEPT if self.failures else idle_at


type TriggerOrKey = Trigger | TriggerKey
"""The owner of held events, a cooldown and a count of unfinished runs: the key with `per`, otherwise the trigger."""
