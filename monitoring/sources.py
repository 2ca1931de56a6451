"""Sources that cannot be read."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from django.db.models import OuterRef, Subquery

from triggerhub.models import Execution, Job, Process, Source, Trigger
from triggerhub.sources.errors import SourceError
from triggerhub.sources.files.listing import check_present
from triggerhub.values.roles import Access


class Failure(NamedTuple):
    label: str
    lead: str
    """The start of a sentence that the cause ends."""
    cause: str


type Failures = dict[int | None, Failure]


def failures_of(access: Access, sources: Collection[Source], now: datetime) -> Failures:
    found = _failed_tests(sources) | _failed_reads(access, sources)
    return found | _missing_files([source for source in sources if source.pk not in found], now)


def _failed_reads(access: Access, sources: Collection[Source]) -> Failures:
    """As found by the triggers that watch them and the jobs that validate them."""
    ended = Execution.objects.filter(job=OuterRef("pk"), finished_at__isnull=False).order_by("-id")
    jobs = Job.objects.visible_to(access).filter(source__in=sources, last_status="failed")
    readers = {
        job.last_id: job for job in jobs.annotate(last_id=Subquery(ended.values("id")[:1])) if job.settings.reads_source
    }
    found = {
        run.source_id: _failed_read(readers[run.id], run.details.get("error", ""))
        for run in Execution.objects.filter(pk__in=list(filter(None, readers)), status="failed")
        if "failed_checks" not in run.outputs  # Failed checks mean that the source could be read.
    }
    broken = Trigger.objects.visible_to(access).filter(source__in=sources).exclude(error="")
    return found | {each.source_id: _failed_read(each, each.error) for each in broken if each.settings.uses_source}


def _failed_read(reader: Job | Trigger, cause: str) -> Failure:
    return Failure("last read failed", f"The last read, by {reader}, failed", cause)


def _failed_tests(sources: Collection[Source]) -> Failures:
    return {
        source.pk: Failure("last test failed", "The last test of its connection failed", source.test_error)
        for source in sources
        if source.test_error and not _read_since_test(source)
    }


def _read_since_test(source: Source) -> bool:
    if source.profiles.filter(checked_at__gt=source.tested_at).exists():
        return True
    return any(job.settings.reads_source for job in source.jobs.filter(last_success_at__gt=source.tested_at))


def _missing_files(sources: Collection[Source], now: datetime) -> Failures:
    """This process can only speak for workers on its own machine, and for paths that do not start at their folder."""
    paths = {source.pk: path for source in sources if (path := source.settings.path or "").startswith("/")}
    found: Failures = {}
    if paths and all(worker.is_local for worker in Process.objects.alive(now).filter(role="worker")):
        for id, path in paths.items():
            try:
                check_present(path)
            except SourceError as error:
                found[id] = Failure("no file", "It cannot be read", str(error))
    return found
