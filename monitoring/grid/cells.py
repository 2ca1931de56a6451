"""The state of each job for each value: its latest execution, or an event that waits to become one."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Max, QuerySet

from triggerhub.ledger.filters import argument_text
from triggerhub.models import Decision, Execution, Trigger
from triggerhub.values.statuses import OPEN, DecisionStatus, Status

type Place = tuple[int, str]
"""A job's id and a value."""


class Cell(NamedTuple):
    state: str
    """success, failed, running, waiting or never_run."""
    execution_id: UUID | None = None
    note: str = ""
    """Why it failed, what it waits for, or how far a group has come."""
    trigger_id: int | None = None
    """Where an event waits, if one does."""


NEVER_RUN = Cell("never_run")


def _with_value(rows: QuerySet[Any], jobs: Collection[int], argument: str, start: str = "", end: str = "") -> Any:
    rows = rows.filter(job__in=jobs).annotate(value=argument_text(argument))
    return rows.filter(value__gte=start, **{"value__lte": end} if end else {})


def _steps() -> QuerySet[Execution]:
    return Execution.objects.filter(group=None)


def _open_decisions() -> QuerySet[Decision]:
    return Decision.objects.filter(status__in=OPEN)


def greatest_value(jobs: Collection[int], argument: str, end: str) -> str:
    both = (_with_value(rows, jobs, argument, end=end) for rows in (_steps(), _open_decisions()))
    return max(str(rows.aggregate(last=Max("value"))["last"] or "") for rows in both)


def last_values(jobs: Collection[int], argument: str, start: str, end: str, most: int) -> list[str]:
    both = (_with_value(rows, jobs, argument, start, end) for rows in (_steps(), _open_decisions()))
    found = (rows.order_by("-value").values_list("value", flat=True).distinct()[:most] for rows in both)
    return sorted({value for values in found for value in values})[-most:]


def cells_of(jobs: Collection[int], argument: str, values: Collection[str]) -> dict[Place, Cell]:
    runs = _with_value(_steps(), jobs, argument).filter(value__among=values)
    rows = sorted(runs.values_list("id", "job_id", "value", "status"), key=lambda row: row[0].int)
    latest = {(job, value): (id, status) for id, job, value, status in rows}
    cells = {place: Cell("success", id) for place, (id, _) in latest.items()}
    others = {id: place for place, (id, status) in latest.items() if status != Status.SUCCESS}
    for run in Execution.objects.filter(pk__among=others).defer("steps", "outputs") if others else ():
        cells[others[run.id]] = _cell_of(run)
    for place, (id, cell) in _waiting(jobs, argument, values).items():
        last = cells.get(place, NEVER_RUN)
        if not last.execution_id or (last.state in ("success", "failed") and last.execution_id < id):
            cells[place] = cell
    return cells


def _cell_of(run: Execution) -> Cell:
    if run.status == Status.SUCCESS:
        return Cell("success", run.id)
    if run.finished:
        return Cell("failed", run.id, run.details.get("error") or f"It ended as {run.status}.")
    if run.is_group:
        return Cell("running", run.id, f"It waits for {run.waiting_for}.")
    if run.status == Status.QUEUED:
        cause = "its turn" if run.blocked else "its next attempt" if run.attempts else "a worker"
        return Cell("waiting", run.id, f"It waits for {cause}.")
    return Cell("waiting", run.id, f"It waits for {run.waiting_for}.") if run.waiting_for else Cell("running", run.id)


def _waiting(jobs: Collection[int], argument: str, values: Collection[str]) -> dict[Place, tuple[UUID, Cell]]:
    """The cells of events that are held or wait at a join, each with the id of its latest decision."""
    open = _with_value(_open_decisions(), jobs, argument).filter(value__among=values)
    decisions = list(open.defer("items", "details", "arguments").order_by("id"))
    arrived = defaultdict(set)
    for decision in decisions:
        arrived[decision.join_id, decision.join_key].add(decision.join_input)
    joins = Trigger.objects.in_bulk({id for id, _ in arrived if id})
    found = {}
    for decision in decisions:
        note = decision.message
        if decision.status == DecisionStatus.WAITING and (join := joins[decision.join_id].settings.join):
            missing = (name for name in join.inputs if name not in arrived[decision.join_id, decision.join_key])
            note = f"It waits for {', '.join(missing)}."
        found[decision.job_id, decision.value] = decision.id, Cell("waiting", None, note, decision.trigger_id)
    return found
