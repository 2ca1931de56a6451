from datetime import datetime
from functools import lru_cache
from operator import attrgetter
from typing import Any, Self

from django.db import models
from django.db.models import Q
from django.db.models.functions import Coalesce

from triggerhub.models.base import Addressed, Named
from triggerhub.models.counting import Counting
from triggerhub.models.job import Job
from triggerhub.models.reading import read_trigger
from triggerhub.models.source import Source
from triggerhub.triggers import TriggerSettings
from triggerhub.triggers.timing import Timer
from triggerhub.triggers.topics import job_topic
from triggerhub.values.statuses import FAILURES

STATUSES = ("active", "failed", "cooldown", "disabled")
DEADLINES = ("next_check_at", "release_at", "join_due_at", "overdue_at")
_deadlines = attrgetter(*DEADLINES)


def has_status(status: str, now: datetime) -> Q:
    """These overlap: an enabled trigger is active, and may also have failed and be cooling down."""
    return {
        "active": Q(enabled=True),
        "failed": Q(last_status__in=FAILURES, failure_accepted=False) | ~Q(error="") | Q(failing_keys__gt=0),
        "cooldown": Q(cooldown_until__gt=now),
        "disabled": Q(enabled=False),
    }[status]


class Triggers(Addressed["Trigger"]):
    def roots(self) -> Self:
        return self.filter(parent=None)

    def starting(self, job: Job) -> Self:
        return self.roots().filter(job=job)

    def fed_by(self, job: Job) -> Self:
        """The root triggers that have this job as an upstream, directly or through a sub-trigger."""
        listening = Subscription.objects.filter(topic=job_topic(job.address))
        return self.filter(pk__in=listening.values(outermost=Coalesce("trigger__root", "trigger")))

    def below(self, trigger: Trigger) -> Self:
        """Its sub-triggers, at any depth."""
        return self.filter(root=trigger.root_id or trigger.pk, name__startswith=f"{trigger.name}.")


@lru_cache(maxsize=4096)
def _parse(spec: str) -> TriggerSettings:
    return read_trigger(spec)


class Trigger(Named, Counting):
    FIXED = (  # Only saving a definition writes these.
        *("namespace", "name", "created_at", "type", "spec", "job", "source", "parent", "root", "declared_enabled"),
    )

    _parsed: tuple[str, TriggerSettings] | None = None

    type = models.CharField(max_length=20)
    spec = models.TextField()
    job = models.ForeignKey(Job, models.PROTECT, related_name="triggers")
    source = models.ForeignKey(Source, models.PROTECT, null=True, related_name="triggers")
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="children", db_index=False)
    root = models.ForeignKey("self", models.CASCADE, null=True, related_name="descendants", db_index=False)
    declared_enabled = models.BooleanField(default=True)  # What the manifest last said.

    enabled = models.BooleanField(default=True)
    next_slot = models.DateTimeField(null=True)
    earlier_zones = models.JSONField(null=True)  # For a schedule: until when it had each of its earlier time zones.
    paused_slot = models.DateTimeField(null=True)  # While it is paused, the slot that would have been next.
    furthest_slot = models.DateTimeField(null=True)  # The latest slot that has ever come due, whatever the clock says.
    # When the next slot starts, with jitter, or when the next poll is due.
    next_check_at = models.DateTimeField(null=True)
    release_at = models.DateTimeField(null=True)  # When to try to release held events.
    join_due_at = models.DateTimeField(null=True)  # When an open join may expire or be overdue.
    due_at = models.DateTimeField(null=True)  # The soonest of its deadlines, which the scheduler looks up.
    # Kept after it has passed, because the events held until then run in one go.
    cooldown_until = models.DateTimeField(null=True)
    failures = models.PositiveIntegerField(default=0)
    failing_keys = models.PositiveIntegerField(default=0)
    # The data that its last execution failed on has been accepted as normal.
    failure_accepted = models.BooleanField(default=False)
    pause_reason = models.TextField(default="")  # Why it paused itself, until it is resumed.
    held = models.PositiveIntegerField(default=0)
    waiting = models.PositiveIntegerField(default=0)
    last_evaluation_at = models.DateTimeField(null=True)
    last_success_slot = models.DateTimeField(null=True)
    error = models.TextField(default="")  # Why its last poll failed, or why an event from the hub was refused.
    recent = models.CharField(max_length=20, default="")  # A letter for each of its last results, oldest first.
    counters = models.JSONField(default=dict)  # Decisions so far, by "status" or "status.reason".

    objects = Triggers.as_manager()

    class Meta(Named.Meta):
        indexes = [
            models.Index(fields=[column], condition=Q((f"{column}__isnull", False)), name=f"trigger_{column}")
            for column in ("due_at", "parent", "root")  # Most rows have no parent, and SQLite would search by that.
        ]

    @property
    def settings(self) -> TriggerSettings:
        if self._parsed is None or self._parsed[0] is not self.spec:
            self._parsed = self.spec, _parse(self.spec)
        return self._parsed[1]

    @classmethod
    def for_direct_run(cls, job: Job) -> Self:
        """An unsaved placeholder trigger for a job that is run by hand."""
        return cls(namespace=job.namespace, type="manual", spec='{"type": "manual"}', job_id=job.pk)

    def define(self, spec: str, settings: TriggerSettings) -> None:
        """Set the spec together with the settings that it was made from, so that it need not be parsed."""
        self.type, self.spec, self._parsed = settings.type, spec, (spec, settings)

    @property
    def input_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def failed(self) -> bool:
        return (self.last_status in FAILURES and not self.failure_accepted) or bool(self.error or self.failing_keys)

    def cooling_down(self, now: datetime) -> bool:
        return self.cooldown_until is not None and now < self.cooldown_until

    @property
    def timer(self) -> Timer:
        return Timer(self.next_check_at, self.next_slot)

    @timer.setter
    def timer(self, timer: Timer) -> None:
        self.next_check_at, self.next_slot = timer

    @property
    def slot_anchor(self) -> datetime:
        """A time from which an interval's slots can be counted, also while it is paused."""
        return self.next_slot or self.paused_slot or self.created_at.replace(microsecond=0)

    def soonest_deadline(self) -> datetime | None:
        return min(filter(None, _deadlines(self)), default=None)

    def status(self, now: datetime) -> str:
        """Of the statuses that apply, the one to show."""
        if not self.enabled:
            return "disabled"
        return "failed" if self.failed else "cooldown" if self.cooling_down(now) else "active"


class Subscription(models.Model):
    """What a trigger listens to, so that an event finds its triggers without reading the others."""

    topic = models.CharField(max_length=300, db_index=True)
    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="subscriptions")

    def __str__(self) -> str:
        return self.topic


class Tally(models.Model):
    """Things that are counted rather than recorded, so that they cannot fill the ledger."""

    KEPT = 10

    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="tallies", db_index=False)
    kind = models.CharField(max_length=20)
    count = models.BigIntegerField(default=0)
    latest = models.JSONField(default=list)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trigger", "kind"], name="one_tally_of_each_kind")]

    def __str__(self) -> str:
        return f"{self.count} {self.kind}"

    @classmethod
    def add(cls, trigger_id: int, kind: str, count: int, latest: list[dict[str, Any]]) -> None:
        """Within a transaction."""
        tally, _ = cls.objects.select_for_update().get_or_create(trigger_id=trigger_id, kind=kind)
        tally.count, tally.latest = tally.count + count, [*tally.latest, *latest][-cls.KEPT :]
        tally.save()
