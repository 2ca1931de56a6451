"""A backfill's progress."""

from collections import Counter

from triggerhub.models import Backfill


def count_result(backfill_id: int | None, status: str, count: int = 1) -> None:
    """Add ended slots to the backfill's counts. The caller must hold the lock of the trigger's job."""
    if backfill_id and count and (backfill := Backfill.objects.filter(pk=backfill_id).first()):
        counts = Counter(backfill.results)
        counts[status] += count
        backfill.results = dict(+counts)
        backfill.save(update_fields=["results"])
