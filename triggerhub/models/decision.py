from typing import Any, Self

from django.db import models
from django.db.models import Q

from triggerhub.models.base import LOOSE, Scoped
from triggerhub.models.execution import Execution
from triggerhub.models.job import Job
from triggerhub.models.trigger import Trigger
from triggerhub.values.clock import rfc3339
from triggerhub.values.statuses import DecisionStatus, Reason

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
        """A composite's include those of its inputs."""
        return self.filter(origin=trigger) if trigger.parent_id else self.filter(trigger=trigger)


class Decision(models.Model):
    """What one trigger made of one event. A held or waiting one changes until it is queued or skipped."""

    STATUSES = tuple(status.value for status in DecisionStatus)
    FIXED = (  # Never changed once stored, so an update leaves them out.
        *("namespace", "trigger", "origin", "trigger_name", "kind", "event_id", "caused_by", "slot", "created_at"),
    )

    id = models.UUIDField(primary_key=True)
    namespace = models.CharField(max_length=100)
    job = models.ForeignKey(Job, **LOOSE)
    trigger = models.ForeignKey(Trigger, null=True, **LOOSE)  # The outermost; none when a job is run directly.
    origin = models.ForeignKey(Trigger, null=True, **LOOSE)  # The sub-trigger that the event came to.
    trigger_name = models.CharField(max_length=620)  # Of the one that it came to.
    kind = models.CharField(max_length=20)
    event_id = models.CharField(max_length=600)
    status = models.CharField(max_length=10)
    reason = models.CharField(max_length=20)
    message = models.TextField()
    until = models.DateTimeField(null=True)
    arguments = models.JSONField(default=dict)
    details = models.JSONField(default=dict)
    execution = models.ForeignKey(Execution, null=True, **LOOSE)
    caused_by = models.ForeignKey(Execution, null=True, **LOOSE)
    depth = models.PositiveSmallIntegerField(default=0)
    slot = models.DateTimeField(null=True)
    marks = models.JSONField(null=True)  # For each polling trigger that it came from, that trigger's note on it.

    ready_at = models.DateTimeField()  # After its delay.
    force = models.BooleanField(default=False)
    max_parallel = models.PositiveSmallIntegerField(default=0)  # As for an event.
    backfill = models.PositiveIntegerField(default=0)  # Its id, or 0, which sorts live events first.
    is_ping = models.BooleanField(default=False)  # It has neither an argument nor a sender's id.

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
            models.Index(
                fields=["trigger", "backfill", "ready_at", "id"],
                condition=Q(status="held", is_ping=True),
                name="decision_held_ping",
            ),
            models.Index(fields=["trigger", "until"], condition=Q(status="waiting"), name="decision_waiting"),
            # The ledger's filters.
            models.Index(fields=["trigger", "id"], name="decision_trigger"),
            models.Index(fields=["origin", "id"], condition=Q(origin__isnull=False), name="decision_origin"),
            models.Index(fields=["event_id"], name="decision_event"),
            models.Index(fields=["status", "id"], name="decision_status"),
            models.Index(fields=["reason", "id"], name="decision_reason"),
            models.Index(fields=["namespace", "id"], name="decision_namespace"),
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
        return 200 if self.status == DecisionStatus.SKIPPED else 202

    @property
    def shown_details(self) -> dict[str, Any]:
        """With the columns that users find among the details."""
        more = {"slot": self.slot and rfc3339(self.slot), "force": self.force}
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


class ConsumedId(models.Model):
    """A caller's event id, kept for ever."""

    pk = models.CompositePrimaryKey("scope", "event_id")
    scope = models.CharField(max_length=30)
    event_id = models.CharField(max_length=600)
    fingerprint = models.CharField(max_length=64)
    decision = models.ForeignKey(Decision, **LOOSE)
    execution = models.ForeignKey(Execution, null=True, **LOOSE)  # For a held event, filled in when it is archived.

    def __str__(self) -> str:
        return self.event_id

    @staticmethod
    def scope_of(trigger_id: int | None, job_id: int | None) -> str:
        return f"trigger {trigger_id}" if trigger_id else f"job {job_id}"
