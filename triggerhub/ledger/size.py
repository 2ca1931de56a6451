"""The ledger's size: the bytes of its decisions, executions and logs, whichever database holds them."""

from django.conf import settings
from django.db.models import Sum

from triggerhub.models import Decision, Execution, LedgerSize


def count_bytes() -> int:
    return sum(rows.aggregate(size=Sum("size"))["size"] or 0 for rows in (Decision.objects, Execution.objects))


def start_measuring() -> None:
    """The size is tracked only while there is a limit: count it when one is set, and delete it when none is."""
    size = LedgerSize.get()
    if settings.HUB_LEDGER_MAX_BYTES and not size:
        LedgerSize.put(value=count_bytes())
    elif size and not settings.HUB_LEDGER_MAX_BYTES:
        size.delete()


def share_used() -> float:
    limit: int = settings.HUB_LEDGER_MAX_BYTES
    return LedgerSize.read() / limit if limit else 0
