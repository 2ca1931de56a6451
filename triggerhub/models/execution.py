from datetime import datetime
from typing import Any, Self
from uuid import UUID

from django.core.signing import BadSignature, Signer
from django.db import models
from django.db.models import Q

from triggerhub.jobs import JobSettings
from triggerhub.jobs.run import WAITS_FOR
from triggerhub.models.backfill import Backfill
from triggerhub.models.base import LOOSE, Scoped
from triggerhub.models.job import Job, JobVersion, settings_of
from triggerhub.models.log_part import LogPart
from triggerhub.models.maintenance import Maintenance
from triggerhub.models.pool import Pool
from triggerhub.models.prepared import Param
from triggerhub.models.source import Source
from triggerhub.models.trigger import Trigger
from triggerhub.models.trigger_key import TriggerKey
from triggerhub.values.brief import as_sentence, in_brief
from triggerhub.values.clock import rfc3339
from triggerhub.values.errors import NotFound
from triggerhub.values.names import Address
from triggerhub.values.statuses import IN_PROGRESS, LETTERS, UNFINISHED, Status

ALONE = "alone"  # A key of `details`: this redrive starts no downstream steps.
PENDING = "."  # In a group's progress, for an item that has not ended.


def stored_statuses(shown: str) -> tuple[str, ...]:
    return IN_PROGRESS if shown == Status.RUNNING else (shown,)


class Executions(Scoped["Execution"]):
    def of(self, trigger: Trigger) -> Self:
        """The trigger's executions. For a sub-trigger, those of its composite."""
        return self.filter(trigger=trigger.root_id or trigger.pk)

    def shown_as(self, status: str) -> Self:
        return self.filter(status__in=stored_statuses(status))

    def past_maintenance(self, now: datetime | Param) -> Self:
        """Leave out executions under maintenance. Waiting ones stay in, because their attempt has begun."""
        holds = Maintenance.objects.in_force(now).covering(models.OuterRef("namespace"))
        return self.filter(~models.Exists(holds) | Q(status=Status.WAITING.value))

    def holding_a_place(self) -> Self:
        return self.filter(pool__isnull=False, needs_place=False, finished_at=None)

    def wanting_a_place(self, now: datetime | Param) -> Self:
        """The executions that need a place in a pool, now or when their retry is due."""
        return self.filter(needs_place=True, run_at__isnull=False).past_maintenance(now)

    def in_line(self, now: datetime | Param) -> Self:
        return self.wanting_a_place(now).filter(run_at__lte=now)

    def find(self, id: str | UUID) -> Execution:
        try:
            return self.get(pk=UUID(str(id)))
        except ValueError, Execution.DoesNotExist:
            raise NotFound(f"There is no execution '{id}'; it may have been archived.") from None


class Rank(models.IntegerChoices):
    """An execution's priority; lower is more urgent. Each worker reserves a few threads for the lower ranks."""

    URGENT = 0, "an alert"
    ALONE = 1, "its job's only one"
    ORDINARY = 2


class Execution(models.Model):
    """One run of a job. A worker may claim it once `run_at` has come; while it is claimed it has a lease instead."""

    STATUSES = tuple(status.value for status in Status if status != Status.WAITING)  # As users see them.
    FIXED = (  # Never changed once stored, so an update leaves them out.
        *("namespace", "job", "job_name", "version", "trigger", "trigger_name", "trigger_type", "source", "decision"),
        *("event_id", "caused_by", "depth", "slot", "recurs", "backfill", "marks", "arguments", "timeout_ms", "queue"),
        *("pool", "created_at", "group", "item"),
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
    slot = models.DateTimeField(null=True)
    backfill = models.ForeignKey(Backfill, null=True, **LOOSE)
    recurs = models.BooleanField(default=False)  # Its trigger will fire again and do the same work.
    marks = models.JSONField(null=True)  # See `Event.marks`.
    group = models.ForeignKey("self", null=True, **LOOSE)  # Set on the items of a `for_each`.
    item = models.PositiveIntegerField(null=True)  # Its index in the list.
    # Set only on a group: a status letter for each item, and the latest execution of each redriven item.
    progress = models.JSONField(null=True)
    arguments = models.JSONField(default=dict)
    timeout_ms = models.PositiveIntegerField(null=True)
    queue = models.CharField(max_length=100)
    key = models.ForeignKey(TriggerKey, null=True, **LOOSE)
    pool = models.ForeignKey(Pool, null=True, **LOOSE)
    rank = models.PositiveSmallIntegerField(choices=Rank, default=Rank.ORDINARY)

    status = models.CharField(max_length=10, default="queued")
    blocked = models.BooleanField(default=False)  # It waits because its job is at its concurrency limit.
    needs_place = models.BooleanField(default=False)  # It needs a place in its pool before its next attempt.
    run_at = models.DateTimeField(null=True)
    lease_until = models.DateTimeField(null=True)
    worker = models.CharField(max_length=200, default="")
    claims = models.PositiveIntegerField(default=0)  # A result counts only for the claim that it came from.
    attempts = models.PositiveSmallIntegerField(default=0)
    overdue = models.BooleanField(default=False)  # It has lasted far longer than its job usually takes.
    stop_requested = models.BooleanField(default=False)
    resume = models.JSONField(null=True)  # What its job needs to go on with an attempt that has waited.
    early_callback = models.JSONField(null=True)  # The outcome from a callback that arrived before the wait began.
    outputs = models.JSONField(default=dict)
    details = models.JSONField(default=dict)
    steps = models.JSONField(default=list)
    dead_letter = models.BooleanField(default=False)
    handled = models.BooleanField(default=False)  # A person has redriven or resolved it, so no late result counts.
    # The latest redrive's decision. While that is held, it has no execution.
    redrive = models.ForeignKey("Decision", null=True, **LOOSE)
    redriven_as = models.ForeignKey("self", null=True, **LOOSE)

    created_at = models.DateTimeField()
    started_at = models.DateTimeField(null=True)
    attempt_started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    size = models.PositiveIntegerField(default=0)

    objects = Executions.as_manager()

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(status="queued", blocked=True, run_at=None, lease_until=None)
                | Q(status__in=("queued", "waiting"), blocked=False, run_at__isnull=False, lease_until=None)
                | Q(status="waiting", progress__isnull=False, blocked=False, run_at=None, lease_until=None)
                | Q(status="running", blocked=False, run_at=None, lease_until__isnull=False)
                | Q(finished_at__isnull=False, blocked=False, run_at=None, lease_until=None),
                name="execution_cannot_be_stranded",
            ),
            models.CheckConstraint(
                condition=Q(status__in=("queued", "running", "waiting"), finished_at=None, dead_letter=False)
                | Q(status__in=("success", "failed", "stopped", "uncertain"), finished_at__isnull=False),
                name="execution_ends_with_final_status",
            ),
        ]
        indexes = [
            # Ordered by time and not by id, or SQLite would use execution_job instead and scan all history.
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
            models.Index(fields=["group", "id"], condition=Q(group__isnull=False), name="execution_group"),
            # The grid and the pages that show a group as one row, which would otherwise walk past every item.
            models.Index(fields=["job", "id"], condition=Q(group__isnull=True), name="execution_job_step"),
            # What workers claim.
            models.Index(
                fields=["run_at", "id"],
                condition=Q(run_at__isnull=False, needs_place=False),
                name="execution_claimable",
            ),
            models.Index(
                fields=["pool", "id"], condition=Q(needs_place=True, run_at__isnull=False), name="execution_pool_line"
            ),
            models.Index(
                fields=["pool"],
                condition=Q(pool__isnull=False, needs_place=False, finished_at=None),
                name="execution_pool_holder",
            ),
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
        return self.status not in UNFINISHED

    @property
    def is_group(self) -> bool:
        return self.progress is not None

    @property
    def is_item(self) -> bool:
        return self.group_id is not None

    @property
    def item_counts(self) -> dict[str, int] | None:
        if self.progress is None:
            return None
        letters = self.progress["items"]
        ended, success = len(letters) - letters.count(PENDING), letters.count(LETTERS[Status.SUCCESS])
        return {"total": len(letters), "ended": ended, "success": success, "failed": ended - success}

    @property
    def shown_status(self) -> str:
        return Status.RUNNING if self.status == Status.WAITING else self.status

    @property
    def status_label(self) -> str:
        """Its status as pages word it."""
        asks = self.resume is not None and not self.finished and self.settings.decided_by_people
        return "awaiting approval" if asks else self.shown_status

    @property
    def waiting_for(self) -> str | None:
        """What it waits for, if anything. Also set while a worker briefly checks on that work."""
        if (items := self.item_counts) and not self.finished:
            return f"{items['total'] - items['ended']:,} of its {items['total']:,} items"
        return None if self.resume is None else self.resume.get(WAITS_FOR) or self.settings.waits_for

    @property
    def shown_details(self) -> dict[str, Any]:
        """The details, plus the columns that users see as part of them."""
        more = {
            "slot": self.slot and rfc3339(self.slot),
            "backfill": self.backfill_id,
            "redriven_as": self.redriven_as_id and str(self.redriven_as_id),
        }
        return {**self.details, **{key: value for key, value in more.items() if value}}

    @property
    def redriven(self) -> bool:
        return bool(self.redrive_id or self.redriven_as_id)

    @property
    def telling_line(self) -> str:
        """The last line of its log, unless the error says the same, as it does for an exception."""
        line: str = self.details.get("last_line", "")
        return "" if line in self.details.get("error", "") else line

    @property
    def failure(self) -> str:
        """What went wrong and on what, in a few sentences; empty if nothing did."""
        error, line, arguments = self.details.get("error"), self.telling_line, in_brief(self.arguments)
        more = [line and f"Last line of its log: {line}", arguments and f"Arguments: {arguments}"]
        return " ".join(map(as_sentence, filter(None, [error, *more]))) if error else ""

    @property
    def awaits_late_result(self) -> bool:
        return self.status == Status.UNCERTAIN and not self.handled

    @property
    def public_config(self) -> dict[str, Any]:
        return self.settings.public_config

    @property
    def duration_ms(self) -> int | None:
        if self.started_at and self.finished_at:
            return round((self.finished_at - self.started_at).total_seconds() * 1000)
        return None

    def callback_token(self) -> str:
        """A token that is valid only for this attempt of this execution."""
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
