"""Housekeeping that keeps the ledger below its limit, and within its age."""

from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.db.models import Q, Sum

from triggerhub.engine.scope import unit_of_work
from triggerhub.engine.store import notices
from triggerhub.engine.store.locks import restartable
from triggerhub.ledger.archiving import archivable, archive, preview
from triggerhub.ledger.dead_letter_logs import with_long_logs
from triggerhub.ledger.size import share_used
from triggerhub.models import Decision, Execution, Job, LedgerSize, LedgerWarning, clock
from triggerhub.values.ids import new_id
from triggerhub.values.statuses import OPEN

# Shares of the ledger's limit.
AFTER_ARCHIVING, NEARLY_FULL, URGENT = 0.5, LedgerSize.NEARLY_FULL, 0.95
SMALLEST_ARCHIVE, SMALLEST_URGENT_ARCHIVE = 0.1, 0.01
NEGLIGIBLE, MUCH_WAITING = 0.001, 0.01


def archive_if_nearly_full() -> dict[str, int] | None:
    share, now, removed = share_used(), clock.now(), None
    if share >= NEARLY_FULL and _worth_a_file(share, now):
        removed = archive(now, _new_file(now), _bytes_above(AFTER_ARCHIVING), dead_letter_logs=True)
    full_job_ids = _jobs_that_fill_it() if share_used() >= NEARLY_FULL else []
    full_triggers = _triggers_that_fill_it() if share_used() >= URGENT else {}
    full_job_ids += sorted(set(full_triggers.values()) - set(full_job_ids))
    if share >= NEARLY_FULL or LedgerWarning.objects.exists():
        _warn_once(share, full_job_ids, list(full_triggers))
    _count_anew(full_job_ids)
    return removed


def archive_if_old() -> dict[str, int] | None:
    """Archive when the oldest history is a day older than allowed, so that there is about one file a day."""
    now = clock.now()
    before = now - timedelta(days=settings.HUB_KEEP_DAYS)
    due = before - timedelta(days=1)
    if settings.HUB_KEEP_DAYS and archivable(due).filter(pk__lt=new_id(due)).exists():
        return archive(before, _new_file(now))
    return None


def _new_file(now: datetime) -> Path:
    folder = settings.HUB_HOME / "archives"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder / f"ledger-{now:%Y%m%d-%H%M%S-%f}.sqlite3"


def _bytes_above(share: float) -> float:
    return float((share_used() - share) * settings.HUB_LEDGER_MAX_BYTES)


def _worth_a_file(share: float, now: datetime) -> bool:
    """Whether enough can be archived. Otherwise each pass would write a file for only a few entries."""
    movable = preview(now)["bytes"] + with_long_logs(now).aggregate(size=Sum("size", default=0))["size"]
    least = SMALLEST_URGENT_ARCHIVE if share >= URGENT else SMALLEST_ARCHIVE
    return bool(movable >= least * settings.HUB_LEDGER_MAX_BYTES)


def _jobs_that_fill_it() -> list[int]:
    """The fewest jobs whose history would have to go for the ledger to be half empty, and those that flood it."""
    sizes: Counter[int] = Counter()
    for rows in (Decision.objects, Execution.objects):
        sizes.update(dict(rows.order_by().values_list("job").annotate(Sum("size"))))
    excess, job_ids = _bytes_above(AFTER_ARCHIVING), []
    for job_id, size in sizes.most_common():
        if excess > 0:
            job_ids.append(job_id)
            excess -= size
    flooding = Job.objects.filter(recent_bytes__gte=max(1, -_bytes_above(1))).exclude(pk__among=job_ids)
    return [*job_ids, *flooding.values_list("pk", flat=True)]


def _triggers_that_fill_it() -> dict[int, int]:
    """The triggers whose waiting events take much room, each with its job. No archive can take those events."""
    waiting = Decision.objects.filter(Q(status__in=OPEN) | Q(kept=True), trigger__job__isnull=False).order_by()
    sizes = waiting.values_list("trigger", "trigger__job").annotate(size=Sum("size"))
    return {trigger: job for trigger, job, size in sizes if size >= MUCH_WAITING * settings.HUB_LEDGER_MAX_BYTES}


@restartable
def _count_anew(full_job_ids: list[int]) -> None:
    """Forget what jobs have added to the ledger, except for those that it refuses."""
    limit = settings.HUB_LEDGER_MAX_BYTES
    grown = Job.objects.filter(recent_bytes__gt=NEGLIGIBLE * limit).exclude(pk__among=full_job_ids)
    if limit and (job_ids := list(grown.values_list("pk", flat=True))):
        with unit_of_work() as unit:
            unit.lock(job_ids=job_ids)
            for job in unit.jobs.values():
                job.recent_bytes = 0


@restartable
def _warn_once(share: float, full_job_ids: list[int], full_trigger_ids: list[int]) -> None:
    """Send the warning once each time that the ledger becomes nearly full, and store which jobs it refuses."""
    with unit_of_work() as unit:
        if not LedgerWarning.objects.exists():
            message = f"The ledger was {share:.0%} full; after archiving it is {share_used():.0%} full."
            if names := ", ".join(map(str, Job.objects.filter(pk__in=full_job_ids[:10]))):
                message += f" Until it is below {NEARLY_FULL:.0%}, it takes nothing new for: {names}."
            notices.about_hub(unit, "ledger.nearly_full", message)
        if full_job_ids:
            LedgerWarning.put(full_job_ids=full_job_ids, full_trigger_ids=full_trigger_ids)
        else:
            LedgerWarning.objects.all().delete()
