"""A dead letter has to stay in the ledger, but most of its log can move to an archive."""

from datetime import datetime
from pathlib import Path

from django.db.models import OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce, Length
from django.db.models.lookups import GreaterThan

from triggerhub.engine.store.unit_of_work import ROW_BYTES, UnitOfWork
from triggerhub.models import Execution, LogPart

KEPT = 2000  # Characters at the end, which is where the cause usually is.
LONG = 2 * KEPT


def log_length() -> Coalesce:
    """The length of each execution's log, as a query expression."""
    parts = LogPart.objects.filter(execution=OuterRef("pk")).values("execution")
    return Coalesce(Subquery(parts.annotate(length=Sum(Length("text"))).values("length")), 0)


def with_long_logs(before: datetime) -> QuerySet[Execution]:
    letters = Execution.objects.filter(dead_letter=True, finished_at__lt=before, size__gt=LONG)
    return letters.filter(GreaterThan(log_length(), LONG))


def shorten_log(unit: UnitOfWork, execution: Execution, archive: Path) -> int:
    """Keep only the end of a log that has been archived in full. Returns the bytes freed."""
    parts = LogPart.objects.filter(execution=execution)
    if len(log := execution.log()) <= LONG:
        return 0
    text = f"[This is the end of the log. All of it is in the archive {archive}]\n{log[-KEPT:]}"
    parts.delete()
    parts.create(execution=execution, attempt=execution.attempts, resumed=False, text=text)
    texts = f"{execution.event_id}{execution.arguments}{execution.details}{execution.outputs}{text}"
    freed = max(0, execution.size - ROW_BYTES - len(texts))
    unit.grow(execution, -freed)
    unit.touch(execution)
    return freed
