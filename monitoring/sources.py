"""Sources whose last read failed."""

from collections.abc import Collection
from typing import NamedTuple

from django.db.models import OuterRef, Subquery

from triggerhub.models import Execution, Job, Source, Trigger
from triggerhub.values.roles import Access


class Failure(NamedTuple):
    reader: Job | Trigger
    cause: str


def failed_reads(access: Access, sources: Collection[Source]) -> dict[int | None, Failure]:
    """The last read failure of each source, as found by the triggers that watch it and the jobs that validate it."""
    ended = Execution.objects.filter(job=OuterRef("pk"), finished_at__isnull=False).order_by("-id")
    jobs = Job.objects.visible_to(access).filter(source__in=sources, last_status="failed")
    readers = {
        job.last_id: job for job in jobs.annotate(last_id=Subquery(ended.values("id")[:1])) if job.settings.reads_source
    }
    found: dict[int | None, Failure] = {
        run.source_id: Failure(readers[run.id], run.details.get("error", ""))
        for run in Execution.objects.filter(pk__in=list(filter(None, readers)), status="failed")
        if "failed_checks" not in run.outputs  # Failed checks mean that the source could be read.
    }
    broken = Trigger.objects.visible_to(access).filter(source__in=sources).exclude(error="")
    return found | {each.source_id: Failure(each, each.error) for each in broken if each.settings.uses_source}
