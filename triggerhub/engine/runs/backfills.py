"""A backfill's progress."""

from triggerhub.models import Backfill


def count_result(backfill_id: int | None, status: str, count: int = 1) -> None:
    """With its trigger's job locked."""
    if backfill_id and count and (backfill := Backfill.objects.filter(pk=backfill_id).first()):
        backfill.results[status] = backfill.results.get(status, 0) + count
        backfill.save(update_fields=["results"])
