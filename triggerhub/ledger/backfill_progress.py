"""A backfill's progress. A slot counts as ended only when all its downstream steps have ended."""

import time
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache, reduce
from operator import or_
from typing import Any, Self
from urllib.parse import urlencode

from django.db.models import Q

from triggerhub.ledger import chains
from triggerhub.ledger.records import Record
from triggerhub.models import Backfill, Execution
from triggerhub.triggers.schedule import TICK, Schedule
from triggerhub.values.ids import id_before
from triggerhub.values.statuses import Status

MANY_SLOTS, STALE_SECONDS = 500, 10


class BackfillRecord(Record):
    id: int
    trigger_id: int
    status: str
    """running, finished or cancelled; or waiting, if all that is left waits at joins or for approvals."""
    start: datetime
    end: datetime
    concurrency: int
    total: int
    ended: int
    results: dict[str, int]
    """The slots whose chains have ended, by how."""
    waiting: int
    """The slots whose chains wait at a join or for an approval."""
    grid: str | None
    """The path of the page that shows its days."""
    actor: str
    created_at: datetime

    @classmethod
    def of(cls, row: Any) -> Self:
        return cls.of_all([row])[0]

    @classmethod
    def of_all(cls, rows: Sequence[Backfill]) -> list[Self]:
        """The chains of all small backfills are followed together, so the queries do not grow with the rows."""
        small, period = _results([row for row in rows if row.total <= MANY_SLOTS]), time.monotonic() // STALE_SECONDS
        # Cached for a large backfill: following its chains takes seconds, and pages refresh often.
        return [cls._with(row, small[row.pk] if row.pk in small else _remembered(row, period).copy()) for row in rows]

    @classmethod
    def _with(cls, row: Backfill, results: Counter[str]) -> Self:
        is_running = results.pop("running", 0) or sum(results.values()) < row.total
        waiting = results.pop("waiting", 0)
        status = "running" if is_running else "waiting" if waiting and row.status != "cancelled" else row.status
        stored = {name: getattr(row, name) for name in ("id", "trigger_id", "start", "end", "concurrency", "total")}
        return cls(
            **stored,
            status=status,
            ended=(+results).total(),
            results=dict(+results),
            waiting=waiting,
            grid=_grid_of(row),
            actor=row.actor,
            created_at=row.created_at,
        )


def _results(backfills: Sequence[Backfill]) -> dict[int, Counter[str]]:
    """Count slots by the state of their chains. An archived slot counts by the status of its own execution."""
    if not backfills:
        return {}
    own = (Q(backfill=row, trigger=row.trigger_id, pk__gte=id_before(row.created_at)) for row in backfills)
    ended = Execution.objects.filter(reduce(or_, own), finished_at__isnull=False).defer("steps", "outputs")
    stored = {row.pk: row.results for row in backfills}
    counted = None
    while counted != stored:  # Read again if a slot ended between the two queries.
        counted, runs = stored, list(ended.all())
        stored = counted | dict(Backfill.objects.filter(pk__in=counted).values_list("pk", "results"))
    for row in backfills:
        row.results = stored[row.pk]
    states, results = chains.states_of(runs), {id: Counter(own) for id, own in stored.items()}
    for run in runs:
        assert run.backfill_id
        if run.status == Status.SUCCESS or states[run.id] != "failed":
            never_started = run.status == Status.STOPPED and not run.started_at
            was_cancelled = never_started and stored[run.backfill_id].get("cancelled")
            results[run.backfill_id]["cancelled" if was_cancelled else run.status] -= 1
            results[run.backfill_id][states[run.id]] += 1
    return results


@lru_cache(maxsize=64)
def _remembered(backfill: Backfill, period: float) -> Counter[str]:
    return _results([backfill])[backfill.pk]


def _grid_of(backfill: Backfill) -> str | None:
    schedule = backfill.trigger.settings
    if not isinstance(schedule, Schedule):
        return None
    anchor = backfill.trigger.slot_anchor
    slots = (
        schedule.slot_after(backfill.start - TICK, anchor),
        schedule.slot_before(min(backfill.end, backfill.created_at) + TICK, anchor),
    )
    first, last = map(schedule.arguments_at, slots)
    name = min(first.keys() & last.keys(), key=lambda name: (name != "day", name), default=None)
    query = name and {"job": backfill.trigger.job_id, "argument": name, "start": first[name], "end": last[name]}
    return f"/grid/?{urlencode(query)}" if query and backfill.total else None
