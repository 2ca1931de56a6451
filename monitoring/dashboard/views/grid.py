"""The grid of days."""

from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from html import escape
from itertools import groupby
from typing import Any
from urllib.parse import urlencode

from django.http import HttpResponse
from django.urls import reverse
from django.utils.safestring import mark_safe

from monitoring.dashboard.paging import query
from monitoring.dashboard.visit import Visit, page
from monitoring.grid.days import as_day
from monitoring.grid.table import Grid, GridRequest, Row, grid_of
from triggerhub.ledger.pipelines import pipelines
from triggerhub.models import Job
from triggerhub.values.errors import Invalid
from triggerhub.values.roles import OPERATOR

WORDS = {"success": "succeeded", "never_run": "never run", "not_due": "not due"}
MOST_CHOICES, MOST_EXPLAINED = 100, 20


@page
def grid(visit: Visit) -> HttpResponse:
    asked = {key: value for key in GridRequest.known_keys() if (value := visit.request.GET.get(key))}
    choices = _first_jobs(visit)
    if not choices and "job" not in asked:
        return visit.render("grid")
    asked.setdefault("job", str(choices[0].pk) if choices else "")
    try:
        found, problem = grid_of(visit.access, GridRequest.parse(asked), visit.now), ""
    except Invalid as error:  # Still show the grid, because the date may be only half typed.
        found, problem = grid_of(visit.access, GridRequest.parse({"job": asked["job"]}), visit.now), str(error)
    days = [as_day(column.value) for column in found.columns]
    values = [escape(column.value) for column in found.columns]
    pipeline = set(pipelines().around(found.job.pk))
    states = Counter(column.state for column in found.columns)
    return visit.render(
        "grid",
        grid=found,
        problem=problem,
        choices=[found.job, *(job for job in choices if job.pk not in pipeline)],
        columns=[(*column, day, _word(column.state)) for column, day in zip(found.columns, days, strict=True)],
        months=[(month, len(list(own))) for month, own in groupby(day and day.replace(day=1) for day in days)],
        rows=[
            (row, _cells(found, values, row, visit.access.allows(OPERATOR, row.job.namespace))) for row in found.rows
        ],
        due=len(found.columns) - states.pop("not_due", 0),
        complete=states.pop("complete", 0),
        others=[(state, _word(state), number) for state, number in states.items()],
        explained=list(_explained(found)),
        **(_about_days(visit, found, days[0], days[-1]) if days and days[0] and days[-1] else {}),
    )


def _first_jobs(visit: Visit) -> list[Job]:
    """One job of each pipeline whose jobs take arguments; longer pipelines first."""
    graph, seen, found = pipelines(), set[int](), list[tuple[int, Job]]()
    for job in Job.objects.visible_to(visit.access).filter(pk__among=graph.out_of).order_by("pk")[: 10 * MOST_CHOICES]:
        if job.pk not in seen and (job.pk not in graph.into or not found):
            seen.update(ids := graph.around(job.pk))
            found.append((-len(ids), job))
    chained = [job for _, job in sorted(found, key=lambda pair: pair[0])]
    others = Job.objects.visible_to(visit.access).exclude(pk__among=seen).filter(version__spec__contains='"parameters"')
    return [*chained, *others.order_by("namespace", "name")[:MOST_CHOICES]][:MOST_CHOICES]


def _word(state: str) -> str:
    return WORDS.get(state, state)


def _cells(grid: Grid, values: list[str], row: Row, operates: bool) -> str:
    """Built here, since a template takes a third of a second for a few thousand cells."""
    job, runs, markup = escape(str(row.job)), reverse("dashboard:executions"), []
    for column, value, cell in zip(grid.columns, values, row.cells, strict=True):
        text = f"{job}, {value}: {_word(cell.state)}.{f' {escape(cell.note[:200])}' if cell.note else ''}"
        if cell.execution_id:
            id = str(cell.execution_id)
            inside = f'<a href="{runs}{id}/" title="{text}"></a>'
            if operates and cell.state in ("success", "failed"):
                inside += f'<input type="checkbox" name="id" value="{id}" title="{text}">'
        elif cell.trigger_id:
            inside = f'<a href="{reverse("dashboard:trigger", args=[cell.trigger_id])}" title="{text}"></a>'
        else:
            inside = f'<span role="img" title="{text}" aria-label="{text}"></span>'
        markup.append(f'<td class="{"not_due" if column.state == "not_due" else cell.state}">{inside}</td>')
    return mark_safe("".join(markup))


def _explained(grid: Grid) -> Iterator[dict[str, Any]]:
    """The latest cells that keep a column incomplete. They are listed in words, because a phone shows no tooltips."""
    places = ((index, row) for index in reversed(range(len(grid.columns))) for row in grid.rows)
    stuck = ((index, row) for index, row in places if row.cells[index].state in ("failed", "waiting", "running"))
    for (index, row), _ in zip(stuck, range(MOST_EXPLAINED), strict=False):
        yield {"value": grid.columns[index].value, "job": row.job, "cell": row.cells[index]}


def _about_days(visit: Visit, grid: Grid, first: date, last: date) -> dict[str, Any]:
    today, span = visit.now.date(), last - first + timedelta(days=1)
    end_of_last = today.replace(day=1) - timedelta(days=1)
    ranges = {
        "Earlier": (first - span, last - span),
        "Last month": (end_of_last.replace(day=1), end_of_last),
        "This month": (today.replace(day=1), today),
        "90 days": (today - timedelta(days=89), today),
        "Later": (first + span, last + span),
    }
    unfinished = {column.value for column in grid.columns if column.state in ("failed", "never_run")}
    backfills = []
    for trigger, own in grid.slots.items():
        slots = [slot for day, slot in own.items() if day in unfinished]
        if slots and trigger.enabled and not trigger.parent_id and visit.access.allows(OPERATOR, trigger.namespace):
            period = urlencode({"start": slots[0].isoformat(), "end": slots[-1].isoformat(), "only": "failed"})
            backfills.append((trigger, f"{reverse('dashboard:backfill', args=[trigger.pk])}?{period}&only=missing"))
    return {
        "first": first,
        "last": last,
        "ranges": [(name, query(visit, start=a, end=b), (a, b) == (first, last)) for name, (a, b) in ranges.items()],
        "backfills": backfills,
    }
