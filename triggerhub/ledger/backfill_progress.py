"""A backfill's progress. A slot counts as ended only when all its downstream steps have ended."""

import time
from collections import Counter
from datetime import datetime
from functools import lru_cache
from typing import Any, Self
from urllib.parse import urlencode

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
    """running, finished or cancelled; or waiting, if all that is left waits at joins for other inputs."""
    start: datetime
    end: datetime
    concurrency: int
    total: int
    ended: int
    results: dict[str, int]
    """The slots whose chains have ended, by how."""
    waiting: int
    """The slots whose chains wait at a join."""
    grid: str | None
    """The path of the page that shows its days."""
    actor: str
    created_at: datetime

    @classmethod
    def of(cls, row: Any) -> Self:
        # Cached for a large backfill: following its chains takes seconds, and pages refresh often.
        results = _remembered(row, time.monotonic() // STALE_SECONDS) if row.total > MANY_SLOTS else _results(row)
        results = results.copy()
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


def _results(backfill: Backfill) -> Counter[str]:
    """Count slots by the state of their chains. An archived slot counts by the status of its own execution."""
    own = Execution.objects.filter(trigger=backfill.trigger_id, pk__gte=id_before(backfill.created_at))
    ended = own.filter(backfill=backfill, finished_at__isnull=False).defer("steps", "outputs")
    counted = None
    while counted != backfill.results:  # Read again if a slot ended between the two queries.
        counted, runs = backfill.results, list(ended.all())
        backfill.refresh_from_db(fields=["results"])
    states, results = chains.states_of(runs), Counter(backfill.results)
    for run in runs:
        if run.status == Status.SUCCESS or states[run.id] != "failed":
            was_cancelled = run.status == Status.STOPPED and not run.started_at and backfill.results.get("cancelled")
            results["cancelled" if was_cancelled else run.status] -= 1
            results[states[run.id]] += 1
    return results


@lru_cache(maxsize=32)
def _remembered(backfill: Backfill, period: float) -> Counter[str]:
    return _results(backfill)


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
