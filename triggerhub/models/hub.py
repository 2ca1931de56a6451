"""Facts about the hub as a whole. Each has a table of one row, so that none waits for another's lock."""

from typing import Self

from django.conf import settings
from django.db import connection, models

from triggerhub.models.job import Job
from triggerhub.models.prepared import Param, prepared


class SingleRow(models.Model):
    id = models.PositiveSmallIntegerField(primary_key=True, default=1)

    class Meta:
        abstract = True
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="%(class)s_has_one_row")]

    def __str__(self) -> str:
        return str(self._meta.verbose_name)

    @classmethod
    def get(cls) -> Self | None:
        return cls._default_manager.first()

    @classmethod
    def put(cls, **columns: object) -> None:
        cls._default_manager.update_or_create(id=1, defaults=columns)


class SingleNumber(SingleRow):
    """A stored number, which reads as zero while the table has no row."""

    value = models.BigIntegerField(default=0)

    class Meta(SingleRow.Meta):
        abstract = True

    @classmethod
    def read(cls) -> int:
        return next((value for (value,) in _value_of(cls)()), 0)

    @classmethod
    def add(cls, amount: int) -> None:
        """The row stays locked until the transaction ends."""
        with connection.cursor() as cursor:
            cursor.execute(
                f"INSERT INTO {cls._meta.db_table} AS stored (id, value) VALUES (1, %s)"
                " ON CONFLICT (id) DO UPDATE SET value = stored.value + excluded.value",
                [amount],
            )


@prepared
def _value_of(model: type[SingleNumber]) -> models.QuerySet[SingleNumber, tuple[int]]:
    return model._default_manager.values_list("value")


class DefinitionsVersion(SingleNumber):
    """Goes up with each change to the definitions, so that processes know when to read them again."""

    @classmethod
    def advance(cls) -> None:
        cls.add(1)

    @classmethod
    def lock(cls) -> None:
        """Nobody else changes a definition until this transaction ends."""
        cls.add(0)


class LedgerSize(SingleNumber):
    """The ledger's size in bytes. It has a row only while the ledger has a limit."""

    NEARLY_FULL = 0.8

    @classmethod
    def is_full(cls, size: int, job_id: int) -> bool:
        """Whether a ledger of this size refuses new entries for the job."""
        limit = settings.HUB_LEDGER_MAX_BYTES
        if not limit or size < cls.NEARLY_FULL * limit:
            return False
        # Between two passes of housekeeping a job may take only as much as it leaves for the others.
        took_its_part = any(taken >= limit - size for (taken,) in _recent_bytes()(job=job_id))
        return size >= limit or took_its_part or any(job_id in ids for (ids,) in _full_ids("full_job_ids")())


@prepared
def _recent_bytes() -> models.QuerySet[Job, tuple[int]]:
    return Job.objects.filter(pk=Param("job")).values_list("recent_bytes")


class LedgerWarning(SingleRow):
    """Has a row while the warning that the ledger is nearly full is in force."""

    full_job_ids = models.JSONField(default=list)  # The jobs that are filling the ledger, which already refuses them.
    full_trigger_ids = models.JSONField(default=list)  # The triggers whose waiting events would take the last room.

    @classmethod
    def names_trigger(cls, trigger_id: int) -> bool:
        return any(trigger_id in ids for (ids,) in _full_ids("full_trigger_ids")())


@prepared
def _full_ids(column: str) -> models.QuerySet[LedgerWarning, tuple[list[int]]]:
    return LedgerWarning.objects.values_list(column)


class LeaseCheck(SingleRow):
    """When a scheduler last looked for leases that had run out."""

    at = models.DateTimeField()


class ClockCheck(SingleRow):
    """Lets a scheduler notice that the clock has been set back, also while none was running."""

    seen_at = models.DateTimeField()
