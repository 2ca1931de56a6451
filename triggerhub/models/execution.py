from collections.abc import Iterable
from typing import Self
from uuid import UUID

from django.core.signing import BadSignature, Signer
from django.db import models
from django.db.models import Q

from triggerhub.jobs import JobSettings
from triggerhub.models.base import LOOSE, Scoped
from triggerhub.models.job import Job, JobVersion, settings_of
from triggerhub.models.source import Source
from triggerhub.models.trigger import Trigger
from triggerhub.values.errors import NotFound
from triggerhub.values.names import Address


class Executions(Scoped["Execution"]):
    def of(self, trigger: Trigger) -> Self:
        """An input's are those of its composite."""
        return self.filter(trigger=trigger.root_id or trigger.pk)

    def find(self, id: str | UUID) -> Execution:
        try:
            return self.get(pk=UUID(str(id)))
        except ValueError, Execution.DoesNotExist:
            raise NotFound(f"There is no execution '{id}'; it may have been archived.") from None


class WithoutChecks(models.Manager["Execution"]):
    def get_queryset(self) -> Executions:
        return Executions(self.model, using=self._db).filter(is_check=False)


class Rank(models.IntegerChoices):
    """Each worker keeps a few threads for the lower ranks."""

    URGENT = 0, "a check or an alert"
    ALONE = 1, "its job's only one"
    ORDINARY = 2


class Execution(models.Model):
    """One run of a job.

    A worker may claim it once `run_at` has come. While it is claimed it has a lease instead. One that is running and
    has a `run_at` is waiting for something else, and holds no worker.
    """

    STATUSES = ("queued", "running", "success", "failed", "stopped", "uncertain")
    UNFINISHED = STATUSES[:2]
    CLAIM = ("status", "run_at", "lease_until", "worker", "claims", "attempts", "started_at", "attempt_started_at")
    STATE = (
        *CLAIM,
        "blocked",
        "stop_requested",
        "resume",
        "outputs",
        "details",
        "steps",
        "dead_letter",
        "finished_at",
        "size",
    )

    id = models.UUIDField(primary_key=True)
    namespace = models.CharField(max_length=100)
    job = models.ForeignKey(Job, **LOOSE)
    job_name = models.CharField(max_length=100)
    version = models.ForeignKey(JobVersion, **LOOSE)
    trigger = models.ForeignKey(Trigger, null=True, **LOOSE)
    trigger_name = models.CharField(max_length=620)
    trigger_type = models.CharField(max_length=20)
    source = models.ForeignKey(Source, null=True, **LOOSE)
    decision = models.ForeignKey("Decision", null=True, **LOOSE)
    event_id = models.CharField(max_length=600)
    caused_by = models.ForeignKey("self", null=True, **LOOSE)
    depth = models.PositiveSmallIntegerField(default=0)
    is_check = models.BooleanField(default=False)  # A look at a source. It is deleted when it ends.
    arguments = models.JSONField(default=dict)
    timeout_ms = models.PositiveIntegerField(null=True)
    queue = models.CharField(max_length=100)
    rank = models.PositiveSmallIntegerField(choices=Rank, default=Rank.ORDINARY)

    status = models.CharField(max_length=10, default="queued")
    blocked = models.BooleanField(default=False)  # By its job's concurrency.
    run_at = models.DateTimeField(null=True)
    lease_until = models.DateTimeField(null=True)
    worker = models.CharField(max_length=200, default="")
    claims = models.PositiveIntegerField(default=0)  # A result counts only for the claim that it came from.
    attempts = models.PositiveSmallIntegerField(default=0)
    stop_requested = models.BooleanField(default=False)
    resume = models.JSONField(null=True)
    outputs = models.JSONField(default=dict)
    details = models.JSONField(default=dict)
    steps = models.JSONField(default=list)
    dead_letter = models.BooleanField(default=False)

    created_at = models.DateTimeField()
    started_at = models.DateTimeField(null=True)
    attempt_started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    size = models.PositiveIntegerField(default=0)

    objects = WithoutChecks.from_queryset(Executions)()
    with_checks = Executions.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["run_at", "id"], condition=Q(run_at__isnull=False), name="execution_claimable"),
            # By time rather than by id, or SQLite would take execution_job for it and walk all history.
            models.Index(fields=["job", "created_at", "id"], condition=Q(blocked=True), name="execution_blocked"),
            models.Index(fields=["lease_until"], condition=Q(lease_until__isnull=False), name="execution_leased"),
            # The filters of lists, which show the newest first.
            models.Index(fields=["job", "id"], name="execution_job"),
            models.Index(fields=["trigger", "id"], name="execution_trigger"),
            models.Index(fields=["status", "id"], name="execution_status"),
            models.Index(fields=["namespace", "id"], name="execution_namespace"),
            models.Index(fields=["id"], condition=Q(dead_letter=True), name="execution_dead_letter"),
            models.Index(fields=["namespace", "id"], condition=Q(dead_letter=True), name="execution_dead_letter_in"),
            models.Index(fields=["caused_by"], condition=Q(caused_by__isnull=False), name="execution_caused_by"),
        ]

    def __str__(self) -> str:
        return f"{self.job_name} {self.id}"

    @property
    def settings(self) -> JobSettings:
        """Its job as it was when this was queued."""
        return settings_of(self.version_id)

    @property
    def job_address(self) -> Address:
        return Address(self.namespace, self.job_name)

    @property
    def finished(self) -> bool:
        return self.status not in self.UNFINISHED

    @property
    def duration_ms(self) -> int | None:
        if self.started_at and self.finished_at:
            return round((self.finished_at - self.started_at).total_seconds() * 1000)
        return None

    def callback_token(self) -> str:
        """Good for this attempt of this execution, and nothing else."""
        return f"cb_{_callback_signer().signature(f'{self.id} {self.attempts}')}"

    def takes_callback(self, token: str) -> bool:
        try:
            return bool(_callback_signer().unsign(f"{self.id} {self.attempts}:{token.removeprefix('cb_')}"))
        except BadSignature:
            return False

    def log(self, parts: list[LogPart] | None = None) -> str:
        if parts is None:
            parts = list(LogPart.objects.filter(execution=self).order_by("attempt", "resumed"))
        lines = []
        for index, part in enumerate(parts):
            if self.attempts > 1 and (index == 0 or parts[index - 1].attempt != part.attempt):
                lines.append(f"--- attempt {part.attempt} ---\n")
            lines.append(part.text if part.text.endswith("\n") or part is parts[-1] else f"{part.text}\n")
        return "".join(lines)


def _callback_signer() -> Signer:
    return Signer(salt="triggerhub callback")


class LogPart(models.Model):
    """The log of one attempt, or of the latest look at what that attempt waits for."""

    pk = models.CompositePrimaryKey("execution_id", "attempt", "resumed")
    execution = models.ForeignKey(Execution, **LOOSE)
    attempt = models.PositiveSmallIntegerField()
    resumed = models.BooleanField()
    text = models.TextField()

    def __str__(self) -> str:
        return f"Log of {self.execution_id}"

    @classmethod
    def store(cls, logs: Iterable[tuple[Execution, str]]) -> None:
        """Each text replaces what was stored for the same claim."""
        parts = [cls(execution=of, attempt=of.attempts, resumed=of.resume is not None, text=text) for of, text in logs]
        key = ["execution", "attempt", "resumed"]
        LogPart.objects.bulk_create(parts, update_conflicts=True, unique_fields=key, update_fields=["text"])
