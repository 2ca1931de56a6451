from typing import Any, Self

from django.db import models
from django.db.models import Q

from triggerhub.models.base import LOOSE, Scoped
from triggerhub.models.execution import Execution
from triggerhub.models.job import Job
from triggerhub.models.trigger import Trigger
from triggerhub.models.trigger_key import TriggerKey
from triggerhub.values.clock import rfc3339
from triggerhub.values.statuses import DecisionStatus, Reason, Status

HTTP_STATUSES: frozendict[str, int] = frozendict(
    {
        Reason.REPLAY: 200,
        **dict.fromkeys([Reason.INVALID_PAYLOAD, Reason.MISSING_EVENT_ID], 400),
        Reason.UNAUTHORIZED: 401,
        Reason.UNKNOWN_TRIGGER: 404,
        **dict.fromkeys([Reason.REPLAY_CONFLICT, Reason.DISABLED], 409),
        Reason.PAYLOAD_TOO_LARGE: 413,
        Reason.CONTENT_TYPE: 415,
        **dict.fromkeys([Reason.MISSING_ARGUMENT, Reason.INVALID_ARGUMENT, Reason.SOURCE_MISMATCH], 422),
        Reason.DAILY_LIMIT: 429,
        **dict.fromkeys([Reason.BACKLOG_FULL, Reason.LEDGER_FULL, Reason.UNAVAILABLE], 503),
    }
)


class Decisions(Scoped["Decision"]):
    def of(self, trigger: Trigger) -> Self:
        """The trigger's decisions. For a composite, they include those of its inputs."""
        return self.filter(origin=trigger) if trigger.parent_id else self.filter(trigger=trigger)

    def kept_by(self, trigger: Trigger) -> Self:
        root = trigger.root or trigger
        # Most triggers were never paused, so skip the query.
        was_paused = root.counters.get(f"{DecisionStatus.REFUSED}.{Reason.DISABLED}")
        return self.of(trigger).filter(trigger=root, kept=True) if was_paused else self.none()

    def run_slots(self) -> Self:
        """Decisions for slots that have run or will run. A slot that was stopped before it started does not count."""
        taken = self.filter(slot__isnull=False, status__in=(DecisionStatus.QUEUED, DecisionStatus.HELD))
        return taken.exclude(execution__status=Status.STOPPED, execution__attempts=0)


class Decision(models.Model):
    """What one trigger decided about one event. A held or waiting decision changes until it is queued or skipped."""

    STATUSES = tuple(status.value for status in DecisionStatus)
    FIXED = (  # Never changed once stored, so an update leaves them out.
        *("namespace", "trigger", "origin", "trigger_name", "kind", "event_id", "caused_by", "slot", "created_at"),
        "items",
    )

    id = models.UUIDField(primary_key=True)
    namespace = models.CharField(max_length=100)
    job = models.ForeignKey(Job, **LOOSE)
    trigger = models.ForeignKey(Trigger, null=True, **LOOSE)  # The outermost; none when a job is run directly.
    origin = models.ForeignKey(Trigger, null=True, **LOOSE)  # The sub-trigger that the event came to.
    trigger_name = models.CharField(max_length=620)  # The name of the trigger or sub-trigger that received the event.
    kind = models.CharField(max_length=20)
    event_id = models.CharField(max_length=600)
    status = models.CharField(max_length=10)
    reason = models.CharField(max_length=20)
    message = models.TextField()
    until = models.DateTimeField(null=True)
    arguments = models.JSONField(default=dict)
    items = models.JSONField(null=True)  # With `for_each`: the arguments that differ for each item.
    details = models.JSONField(default=dict)
    execution = models.ForeignKey(Execution, null=True, **LOOSE)
    caused_by = models.ForeignKey(Execution, null=True, **LOOSE)
    depth = models.PositiveSmallIntegerField(default=0)
    slot = models.DateTimeField(null=True)
    marks = models.JSONField(null=True)  # See `Event.marks`.

    ready_at = models.DateTimeField()  # When its delay ends.
    kept = models.BooleanField(default=False)  # Refused by a pause, and an operator may still run it.
    force = models.BooleanField(default=False)
    max_parallel = models.PositiveSmallIntegerField(default=0)  # See `Event.max_parallel`.
    # The backfill's id, or 0 for a live event, so that live events sort first.
    backfill = models.PositiveIntegerField(default=0)
    is_ping = models.BooleanField(default=False)  # It has neither an argument nor a sender's id.
    key = models.ForeignKey(TriggerKey, null=True, **LOOSE)
    batch = models.ForeignKey("self", null=True, **LOOSE)  # The first event of its batch; None on that event.
    open_batch = models.CharField(max_length=32, null=True)  # noqa: DJ001 - A hash that later events must match.

    join = models.ForeignKey(Trigger, null=True, **LOOSE)
    join_input = models.CharField(max_length=220, default="")
    join_key = models.CharField(max_length=32, default="")

    created_at = models.DateTimeField()
    decided_at = models.DateTimeField()
    size = models.PositiveIntegerField(default=0)

    objects = Decisions.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["join", "join_key", "join_input"], condition=Q(status="waiting"), name="one_event_per_input"
            ),
            models.CheckConstraint(
                condition=Q(status="queued", reason="", execution__isnull=False)
                | Q(status="waiting", reason="join", join__isnull=False)
                | Q(status="held", trigger__isnull=False) & ~Q(reason="")
                | Q(status__in=("skipped", "refused")) & ~Q(reason=""),
                name="decision_fits_its_status",
            ),
        ]
        indexes = [
            models.Index(
                fields=["trigger", "backfill", "ready_at", "id"], condition=Q(status="held"), name="decision_held"
            ),
            models.Index(fields=["trigger", "until"], condition=Q(status="waiting"), name="decision_waiting"),
            # The ledger's filters.
            models.Index(fields=["trigger", "id"], name="decision_trigger"),
            models.Index(fields=["origin", "id"], condition=Q(origin__isnull=False), name="decision_origin"),
            models.Index(fields=["event_id"], name="decision_event"),
            models.Index(fields=["status", "id"], name="decision_status"),
            models.Index(fields=["reason", "id"], name="decision_reason"),
            models.Index(fields=["namespace", "id"], name="decision_namespace"),
            # What the gate looks up.
            models.Index(
                fields=["trigger", "backfill", "ready_at", "id"],
                condition=Q(status="held", is_ping=True),
                name="decision_held_ping",
            ),
            models.Index(fields=["trigger", "id"], condition=Q(kept=True), name="decision_kept"),
            models.Index(fields=["trigger", "slot"], condition=Q(slot__isnull=False), name="decision_slot"),
            models.Index(
                fields=["key", "backfill", "ready_at", "id"],
                condition=Q(status="held", key__isnull=False),
                name="decision_held_by_key",
            ),
            models.Index(fields=["batch"], condition=Q(batch__isnull=False), name="decision_batch"),
            models.Index(fields=["open_batch"], condition=Q(open_batch__isnull=False), name="decision_open_batch"),
        ]

    def __str__(self) -> str:
        return f"{self.status} {self.event_id}"

    @property
    def counter(self) -> str:
        return f"{self.status}.{self.reason}" if self.reason else self.status

    @property
    def http_status(self) -> int:
        if self.status == DecisionStatus.REFUSED:
            return HTTP_STATUSES[self.reason]
        return 200 if self.status == DecisionStatus.SKIPPED and self.reason != Reason.BATCHED else 202

    @property
    def shown_details(self) -> dict[str, Any]:
        """The details, plus the columns that users see as part of them."""
        more: dict[str, Any] = {"slot": self.slot and rfc3339(self.slot), "force": self.force, "kept": self.kept}
        more["items"] = self.items and len(self.items)
        return {**self.details, **{key: value for key, value in more.items() if value}}

    def answer(self) -> dict[str, Any]:
        """What a caller is told. A refusal that is only counted has no id."""
        answer = {
            "status": self.status,
            "reason": self.reason or None,
            "message": self.message,
            "event_id": self.event_id or None,
            "decision_id": self.id and str(self.id),
            "execution_id": self.execution_id and str(self.execution_id),
        }
        return answer | ({"until": self.until and rfc3339(self.until)} if self.status == DecisionStatus.HELD else {})
