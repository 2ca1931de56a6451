"""The ledger's size: the bytes of its decisions, executions and logs, whichever database holds them."""

from django.conf import settings
from django.db.models import Sum

from triggerhub.models import Decision, Execution, Meter


def count_bytes() -> int:
    return sum(rows.aggregate(size=Sum("size"))["size"] or 0 for rows in (Decision.objects, Execution.objects))


def start_measuring() -> None:
    """The meter only runs under a limit, so it is set when a limit comes and dropped when it goes."""
    meter = Meter.objects.filter(pk=Meter.LEDGER_BYTES)
    if bool(settings.HUB_LEDGER_MAX_BYTES) != meter.exists():
        Meter.set(Meter.LEDGER_BYTES, count_bytes()) if settings.HUB_LEDGER_MAX_BYTES else meter.delete()


def share_used() -> float:
    limit: int = settings.HUB_LEDGER_MAX_BYTES
    return Meter.read(Meter.LEDGER_BYTES) / limit if limit else 0
