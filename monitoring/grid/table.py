"""The whole grid: which rows and columns it has, and which columns are complete."""

from collections import Counter
from datetime import date, datetime, timedelta
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, StringConstraints

from monitoring.grid import cells, days
from monitoring.grid.cells import NEVER_RUN, Cell
from triggerhub.ledger.pipelines import pipelines
from triggerhub.models import Job, Trigger
from triggerhub.values.data import storable_text
from triggerhub.values.errors import Invalid, suggest
from triggerhub.values.roles import Access
from triggerhub.values.settings import Settings

USUAL_COLUMNS, MOST_COLUMNS, MOST_ROWS = 30, 400, 200
Short = Annotated[str, StringConstraints(max_length=300), AfterValidator(storable_text)]


class GridRequest(Settings):
    job: Short
    """Any job of the pipeline, by id or name."""
    argument: Short = ""
    """Whose values are the columns; left out, the one that most of its jobs take."""
    start: Short = ""
    """The first value. Left out, there are 30 columns."""
    end: Short = ""
    """The last value; left out, the latest."""


class Column(NamedTuple):
    value: str
    state: str
    """complete, running, failed, waiting, incomplete, never_run or not_due."""


class Row(NamedTuple):
    job: Job
    optional: bool
    """It runs only on a failure or past a filter, so a column is complete without it."""
    cells: list[Cell]


class Grid(NamedTuple):
    job: Job
    argument: str
    arguments: list[str]
    """All that the pipeline's jobs take."""
    columns: list[Column]
    rows: list[Row]
    left_out: list[Job]
    """Jobs of the pipeline that do not take the argument, or are past the limit."""
    slots: dict[Trigger, dict[str, datetime]]
    """For each schedule, the slot of each day."""

    def dump(self) -> dict[str, Any]:
        return {
            "argument": self.argument,
            "columns": [column._asdict() for column in self.columns],
            "rows": [
                {"job": str(job), "job_id": job.pk, "optional": optional, "cells": list(map(_dump, own))}
                for job, optional, own in self.rows
            ],
            "left_out": list(map(str, self.left_out)),
        }


def _dump(cell: Cell) -> dict[str, Any]:
    id = cell.execution_id and str(cell.execution_id)
    return {"state": cell.state, "execution_id": id, "note": cell.note, "trigger_id": cell.trigger_id}


def grid_of(access: Access, request: GridRequest, now: datetime) -> Grid:
    job = Job.find_for(access, request.job)
    order = pipelines().around(job.pk)
    visible = Job.objects.visible_to(access).in_bulk(order)
    jobs = [visible[id] for id in order if id in visible]
    taken = Counter(name for job in jobs for name in job.settings.parameters)
    arguments = sorted(taken, key=lambda name: (-taken[name], name not in ("day", "date"), name))
    argument = request.argument or next(iter(arguments), "")
    if request.argument and argument not in taken:
        raise Invalid({"argument": f"no job of this pipeline takes {argument!r}{suggest(argument, arguments)}"})
    shown = {job.pk: job for job in [job for job in jobs if argument in job.settings.parameters][:MOST_ROWS]}
    values, slots, due = _columns(list(shown), argument, request, now) if shown else ([], {}, set())
    found = cells.cells_of(list(shown), argument, values) if values else {}
    optional = _optional(order)
    rows = [Row(shown[id], id in optional, [found.get((id, value), NEVER_RUN) for value in values]) for id in shown]
    columns = [Column(value, _state(rows, index, value in due)) for index, value in enumerate(values)]
    return Grid(job, argument, arguments, columns, rows, [job for job in jobs if job.pk not in shown], slots)


def _columns(
    jobs: list[int], argument: str, request: GridRequest, now: datetime
) -> tuple[list[str], dict[Trigger, dict[str, datetime]], set[str]]:
    """The values, the schedules' slots, and the values for which a run was due."""
    schedules = days.schedules_of(jobs, argument)
    start, end = request.start, request.end
    if start and end and end < start:
        raise Invalid({"end": "is before the start"})
    latest = end or max(
        [start, cells.greatest_value(jobs, argument, ""), *(days.last_due(row, argument, now) for row in schedules)]
    )
    last, first = days.as_day(latest), days.as_day(start)
    if last is None or (start and first is None):
        values = cells.last_values(jobs, argument, start, end, MOST_COLUMNS + 1 if start else USUAL_COLUMNS)
        _check_width(len(values))
        return values, {}, set(values)
    first = first or last - timedelta(days=USUAL_COLUMNS - 1)
    _check_width((last - first).days + 1)
    values = [date.fromordinal(day).isoformat() for day in range(first.toordinal(), last.toordinal() + 1)]
    slots = {row: days.due_days(row, argument, first, last, now) for row in schedules}
    due = {day for own in slots.values() for day in own} if slots else {day for day in values if day <= f"{now:%F}"}
    return values, slots, due


def _check_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise Invalid({"start": f"the range has more than {MOST_COLUMNS} values; narrow it"})


def _optional(order: list[int]) -> set[int]:
    into, found = pipelines().into, set[int]()
    for id in order:
        links = into.get(id, ())
        if links and all(not link.on_success or link.filtered or link.before in found for link in links):
            found.add(id)
    return found


def _state(rows: list[Row], index: int, due: bool) -> str:
    states = {row.cells[index].state for row in rows}
    if states == {"never_run"}:
        return "never_run" if due else "not_due"
    for state in ("running", "failed", "waiting"):
        if state in states:
            return state
    return "complete" if all(row.optional or row.cells[index].state == "success" for row in rows) else "incomplete"
