import hashlib
from datetime import datetime
from functools import lru_cache

from django.db import models

from triggerhub.jobs import JobSettings
from triggerhub.models.base import Addressed, Named
from triggerhub.models.counting import Counting
from triggerhub.models.pool import Pool
from triggerhub.models.reading import read_job
from triggerhub.models.source import Source


class JobVersion(models.Model):
    """A job's settings as they once were. The id is their hash, so a version never changes."""

    id = models.CharField(max_length=32, primary_key=True)
    spec = models.TextField()

    def __str__(self) -> str:
        return self.id

    @classmethod
    def of(cls, spec: str) -> JobVersion:
        return cls(id=hashlib.sha256(spec.encode()).hexdigest()[:32], spec=spec)


@lru_cache(maxsize=4096)
def settings_of(version_id: str) -> JobSettings:
    return read_job(JobVersion.objects.get(pk=version_id).spec)


class Job(Named, Counting):
    # Only saving a definition writes these.
    FIXED = ("namespace", "name", "created_at", "kind", "version", "source", "pool")

    kind = models.CharField(max_length=20)
    version = models.ForeignKey(JobVersion, models.PROTECT, related_name="+")
    source = models.ForeignKey(Source, models.PROTECT, null=True, related_name="jobs")
    pool = models.ForeignKey(Pool, models.PROTECT, null=True, related_name="jobs")
    active = models.PositiveIntegerField(default=0)  # Unfinished, less those blocked by its concurrency.
    total_failures = models.BigIntegerField(default=0)
    recent_bytes = models.BigIntegerField(default=0)  # What it added to the ledger since housekeeping last looked.
    maintenance_until = models.DateTimeField(null=True)  # Kept when past: deadlines count from it.

    objects = Addressed["Job"].as_manager()

    class Meta(Named.Meta):
        constraints = [
            *Named.Meta.constraints,
            models.CheckConstraint(
                condition=models.Q(active__lte=models.F("unfinished")), name="job_active_are_unfinished"
            ),
        ]
        indexes = [
            models.Index(fields=["overdue_at"], condition=models.Q(overdue_at__isnull=False), name="job_overdue")
        ]

    @property
    def settings(self) -> JobSettings:
        return settings_of(self.version_id)

    def in_maintenance(self, now: datetime) -> bool:
        return self.maintenance_until is not None and now < self.maintenance_until

    def after_maintenance(self, at: datetime) -> datetime:
        """From when to count a deadline, so that none passes because the job was held."""
        return max(at, self.maintenance_until or at)

    @property
    def spec(self) -> str:
        return self.version.spec
