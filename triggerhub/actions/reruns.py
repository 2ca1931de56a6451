"""Running a chain again from one of its steps.

A join consumed its inputs when it fired, so after a rerun of one input it would wait for ever for the others. So the
others are put back, as new waiting decisions that are marked as reused.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from triggerhub.engine.admission import gate, joins, listeners
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.engine.store.verdict import skipped
from triggerhub.ledger import chains
from triggerhub.ledger.pipelines import pipelines
from triggerhub.ledger.records import Record
from triggerhub.models import Decision, Execution, Job, Trigger
from triggerhub.models.execution import ALONE
from triggerhub.triggers.upstream import upstreams_of
from triggerhub.values.events import Event, Sender
from triggerhub.values.names import Address
from triggerhub.values.roles import VIEWER, Access
from triggerhub.values.statuses import UNFINISHED, DecisionStatus, Reason, Status

REUSED = "reused"

type Place = tuple[int, str]
"""An open join: its trigger and its key."""


@dataclass
class Plan:
    starts: list[Execution]
    """The executions to redrive: those asked for, without any that is downstream of another."""
    approvals: list[Execution] = field(default_factory=list)
    """Approvals among a join's other inputs. They are asked again, because they approved the old result."""
    again: set[str] = field(default_factory=set)
    """The ids of all executions that the rerun replaces."""
    firings: dict[UUID, Decision] = field(default_factory=dict)
    """The decisions at joins that those executions led to."""
    outdated: set[Execution] = field(default_factory=set)
    """Approvals that are still open, and ask about results that will be replaced."""

    def kept(self, firing: Decision) -> list[dict[str, Any]]:
        return [input for input in firing.details["inputs"] if input["execution_id"] not in self.again]


def plan(runs: Collection[Execution]) -> Plan:
    found = Plan([])
    reached = _follow(found, runs)
    found.starts = [run for run in runs if run.id not in reached]
    while approvals := [run for run in _kept_runs(found) if run.settings.decided_by_people]:
        found.approvals += [run for run in approvals if run.finished]
        _follow(found, approvals)
    return found


def _follow(found: Plan, runs: Collection[Execution]) -> set[UUID]:
    """Add these executions and everything downstream of them to the plan. Returns the downstream ids."""
    reached: set[UUID] = set()
    partly_rerun = chains.executions(run.group_id for run in runs)
    items = chains.followed_items(runs)
    failed = {run.id for run in runs if run.status != Status.SUCCESS}
    level = [
        *runs,
        *partly_rerun,
        *(run for run in items if run.group_id not in failed or run.status != Status.SUCCESS),
    ]
    tries = {run for family in chains.tries_of(level).values() for run in family}
    while tries := {run for run in tries if str(run.id) not in found.again}:
        found.again |= {str(run.id) for run in tries}
        firings = chains.firings_of(_decisions_to_repeat(tries)).values()
        found.firings |= {firing.id: firing for firing in firings if firing.details.get("inputs")}
        level = chains.executions(firing.execution_id for firing in firings)
        tries = {run for family in chains.tries_of(level + chains.followed_items(level)).values() for run in family}
        reached |= {run.id for run in tries}
        found.outdated |= {run for run in tries if not run.finished and run.settings.decided_by_people}
    return reached


def _decisions_to_repeat(runs: Collection[Execution]) -> list[Decision]:
    """The decisions on these executions' ends, without those of triggers that do not follow a success."""
    heard, by_id = chains.decisions_on(runs), {run.id: run for run in runs}
    failures = [row for row in heard if not row.event_id.partition(":")[0].endswith(".succeeded")]
    triggers = Trigger.objects.in_bulk({row.origin_id or row.trigger_id for row in failures}) if failures else {}

    def follows_success(row: Decision) -> bool:
        trigger, job = triggers.get(row.origin_id or row.trigger_id), by_id[row.caused_by_id].job_address  # type: ignore[index]
        return trigger is not None and any(
            "success" in upstream.statuses and Address.of(upstream.job, trigger.namespace) == job
            for upstream in upstreams_of(trigger.settings)
        )

    left_out = {row.id for row in failures if not follows_success(row)}
    return [row for row in heard if row.id not in left_out]


def _kept_runs(found: Plan) -> list[Execution]:
    """The joins' other inputs, which are not rerun. For each, its latest redrive if it has one."""
    ids = (input["execution_id"] for firing in found.firings.values() for input in found.kept(firing))
    return list({family[-1] for family in chains.tries_of(chains.executions(ids)).values()})


def reopen_joins(unit: UnitOfWork, found: Plan, backfill_id: int | None = None) -> None:
    """Put back the reused inputs of each join. Call this in the transaction that starts the reruns."""
    firings = [firing for _, firing in sorted(found.firings.items(), reverse=True)]
    inputs = chains.decisions(input["decision_id"] for firing in firings for input in firing.details["inputs"])
    unit.lock(id for row in inputs.values() for id in (row.trigger_id, row.origin_id))
    done: set[Place] = set()
    under_way: set[Place] = set()
    for firing in firings:
        rows = [inputs[id] for input in firing.details["inputs"] if (id := UUID(input["decision_id"])) in inputs]
        places = {(row.join_id, row.join_key) for row in rows if row.join_id in unit.triggers}
        if places and places.isdisjoint(done):
            for event in _reopen(unit, found, firing, places, inputs, under_way):
                _put_back(unit, event, backfill_id)
            if firing.status != DecisionStatus.WAITING and len(firing.details["inputs"]) > 1:
                done |= places


def _reopen(
    unit: UnitOfWork,
    found: Plan,
    firing: Decision,
    places: set[Place],
    inputs: dict[UUID, Decision],
    under_way: set[Place],
) -> Iterator[Event]:
    """Supersede the waiting inputs that the rerun replaces, and yield the events of the inputs to reuse."""
    kept = found.kept(firing)
    coming = _names_in(firing) - {input["input"] for input in kept}
    waiting = [row for id, key in places for row in joins.waiting_at(unit, unit.triggers[id], key)]
    present: set[str] = set()
    for row in waiting:
        if _names_in(row) & coming:  # Otherwise the join could fire with the old result.
            unit.rule(row, skipped(Reason.SUPERSEDED, "Superseded by a rerun."))
        else:
            present |= _names_in(row)
    if any(REUSED in row.details for row in waiting):
        under_way |= places
    if places & under_way:  # An earlier rerun is under way, and will supply the inputs that are missing.
        return
    for input in kept:
        earlier = inputs.get(UUID(input["decision_id"]))
        if earlier and input["input"] not in present and (event := _event_again(unit, earlier)):
            yield event


def _put_back(unit: UnitOfWork, event: Event, backfill_id: int | None) -> None:
    event.details |= {REUSED: True} | ({"backfill": backfill_id} if backfill_id else {})
    case = gate.open_case(unit, event)
    if case and gate.judge(unit, case)[0].status == DecisionStatus.WAITING:  # Its trigger may have changed since.
        decision = gate.decide(unit, event)
        if _key_of(unit, decision):
            decision.until = None  # It need not expire, because it can only pair with inputs of the same key.
            unit.touch(decision)


def _key_of(unit: UnitOfWork, waiting: Decision) -> tuple[str, ...]:
    join = unit.triggers[waiting.join_id or 0].settings.join
    return join.key if join else ()


def withdraw(unit: UnitOfWork, backfill_id: int, cancelled: list[dict[str, Any]]) -> None:
    """Drop the inputs that were put back for a backfill's cancelled slots. `cancelled` holds their arguments."""
    unit.lock(row.join_id for row in joins.waiting(unit, details__backfill=backfill_id))
    for row in joins.waiting(unit, details__backfill=backfill_id):
        key = _key_of(unit, row)
        if any(all(row.arguments.get(name) == slot.get(name) for name in key) for slot in cancelled):
            unit.rule(row, skipped(Reason.SUPERSEDED, "The rerun that it was reused for has been cancelled."))


def _names_in(decision: Decision) -> set[str]:
    return {input["input"] for input in decision.details["inputs"]}


def _event_again(unit: UnitOfWork, row: Decision) -> Event | None:
    trigger = unit.triggers.get(row.origin_id or row.trigger_id or 0)
    if trigger is None:
        return None
    if not (runs := chains.executions([row.caused_by_id])):
        names = trigger.settings.supplied_by_input(row.details["inputs"][-1]["input"].rpartition(".")[2])
        return Event(
            trigger.type,
            trigger.pk,
            id=row.event_id,
            sender=Sender.HUB,
            arguments={name: value for name, value in row.arguments.items() if name in names},
            mapped=True,
            input=row.details["inputs"][-1]["input"].rpartition(".")[2] if trigger.settings.upstream_jobs() else "",
            items=row.items,
        )
    unit.flush()
    unfinished = Execution.objects.filter(job=runs[0].job_id, status__in=UNFINISHED, group=None)
    for arguments, details in unfinished.values_list("arguments", "details"):
        if arguments == runs[0].arguments and ALONE not in details:  # A newer result is on its way.
            return None
    ended = [run for run in chains.tries_of(runs)[runs[0].id] if run.finished]
    return listeners.event_again(unit, trigger, ended[-1]) if ended else None


class Step(Record):
    job: str
    execution_id: UUID | None = None
    arguments: dict[str, Any] = {}
    asks_for_approval: bool = False


class Preview(Record):
    starts: list[Step]
    """The executions that are redriven."""
    follows: list[Step]
    """The jobs that their successes lead to."""
    reuses: list[Step]
    """The earlier results that joins take again."""
    withdraws: list[Step]
    """The open approvals that are stopped, since they ask about the old results."""


def preview(access: Access, runs: Collection[Execution], downstream: bool) -> Preview:
    found = plan(runs) if downstream else Plan(list(runs))
    starts = [*found.starts, *found.approvals]
    later = pipelines().after(run.job_id for run in starts) if downstream else []
    jobs = Job.objects.visible_to(access).in_bulk(later)
    return Preview(
        starts=list(_steps(access, starts)),
        follows=[
            Step(job=str(jobs[id]), asks_for_approval=jobs[id].settings.decided_by_people) for id in later if id in jobs
        ],
        reuses=list(_steps(access, _kept_runs(found))),
        withdraws=list(_steps(access, list(found.outdated))),
    )


def _steps(access: Access, runs: list[Execution]) -> Iterator[Step]:
    for run in sorted(runs, key=lambda run: run.id):
        if access.allows(VIEWER, run.namespace):
            asks = run.settings.decided_by_people
            yield Step(job=str(run.job_address), execution_id=run.id, arguments=run.arguments, asks_for_approval=asks)
