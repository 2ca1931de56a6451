"""Follows chains of executions through the ledger, one step at a time."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from uuid import UUID

from triggerhub.models import Decision, Execution, Job, Trigger
from triggerhub.models.execution import ALONE
from triggerhub.triggers.upstream import upstreams_of
from triggerhub.values.events import ENDINGS
from triggerhub.values.names import Address
from triggerhub.values.statuses import DecisionStatus, Reason, Status

STATES = ("running", "failed", "waiting", "success")
"""A chain's state is the first of these that any of its steps has."""


def executions(ids: Iterable[UUID | str | None]) -> list[Execution]:
    wanted = {UUID(str(id)) for id in ids if id}
    return list(Execution.objects.filter(pk__among=wanted).defer("steps")) if wanted else []


def decisions(ids: Iterable[UUID | str | None]) -> dict[UUID, Decision]:
    wanted = {UUID(str(id)) for id in ids if id}
    return {row.id: row for row in Decision.objects.filter(pk__among=wanted).defer("items")} if wanted else {}


def tries_of(runs: Collection[Execution]) -> dict[UUID, list[Execution]]:
    """For each execution, all its tries, oldest first: the original and every redrive."""
    known = {run.id: run for run in runs}
    edge = list(runs)
    while edge:
        held = decisions(run.redrive_id for run in edge if not run.redriven_as_id)
        linked = [link for run in edge for link in (run.details.get("redrive_of"), run.redriven_as_id) if link]
        linked += [decision.execution_id for decision in held.values() if decision.execution_id]
        edge = executions({UUID(str(id)) for id in linked} - known.keys())
        known |= {run.id: run for run in edge}
    families: dict[UUID, list[Execution]] = {}
    for id, run in sorted(known.items()):
        earlier = run.details.get("redrive_of")
        families[id] = families.get(UUID(earlier), []) if earlier else []
        families[id].append(run)
    return {run.id: families[run.id] for run in runs}


def decisions_on(runs: Iterable[Execution]) -> list[Decision]:
    """The decisions that triggers made about the ends of these executions, oldest first."""
    ids = [f"{type}:{run.id}" for run in runs if run.finished or run.is_group for type in ENDINGS[run.is_group]]
    return list(Decision.objects.filter(event_id__among=ids).defer("items").order_by("id")) if ids else []


def firings_of(heard: Collection[Decision]) -> dict[UUID, Decision]:
    """For each decision, the one that completed its join, or itself if it was not joined."""
    firings = {decision.id: decision for decision in heard}
    while merged := {id: row for id, row in firings.items() if row.reason == Reason.MERGED and row.join_id}:
        # Inputs that an earlier release joined name only the execution.
        older = executions(row.execution_id for row in merged.values() if "joined_in" not in row.details)
        queued: dict[UUID | None, UUID | None] = {run.id: run.decision_id for run in older}
        links = {id: row.details.get("joined_in") or queued.get(row.execution_id) for id, row in merged.items()}
        found = decisions(links.values())
        if not (further := {id: found[UUID(str(to))] for id, to in links.items() if to and UUID(str(to)) in found}):
            break
        firings |= further
    return firings


def followed_items(runs: Iterable[Execution]) -> list[Execution]:
    """The items of the groups among these, if a trigger follows their job item by item."""
    groups = [run for run in runs if run.is_group]
    jobs = Job.objects.filter(pk__among={group.job_id for group in groups}) if groups else ()
    followed = {job.pk for job in jobs if _follows_each(job)}
    ids = [group.id for group in groups if group.job_id in followed]
    return list(Execution.objects.filter(group__among=ids).defer("steps")) if ids else []


def _follows_each(job: Job) -> bool:
    return any(
        upstream.wait == "each" and Address.of(upstream.job, trigger.namespace) == job.address
        for trigger in Trigger.objects.fed_by(job)
        for upstream in upstreams_of(trigger.settings)
    )


def states_of(runs: Collection[Execution]) -> dict[UUID, str]:
    """For each execution, the state of the chain that it started. Only the latest try of each step counts."""
    found: dict[UUID, set[str]] = {run.id: set() for run in runs}
    seen: set[tuple[UUID, UUID]] = set()
    level = [(run.id, run) for run in runs]
    while level := [(start, run) for start, run in level if (start, run.id) not in seen]:
        seen |= {(start, run.id) for start, run in level}
        families = tries_of([run for _, run in level])
        after = _latest_firings(families)
        next_runs = executions(firing.execution_id for firings in after.values() for firing in firings)
        by_id, items = {run.id: run for run in next_runs}, defaultdict(list)
        for item in followed_items({family[-1] for family in families.values()}):
            items[item.group_id].append(item)
        following = []
        for start, run in level:
            last = families[run.id][-1]
            found[start] |= {_state_of(last), *map(_state_before_running, after[run.id])}
            following += [(start, by_id[row.execution_id]) for row in after[run.id] if row.execution_id in by_id]
            following += [(start, item) for item in items[last.id]]
        level = following
    return {id: min(states, key=STATES.index) for id, states in found.items()}


def _latest_firings(families: dict[UUID, list[Execution]]) -> dict[UUID, list[Decision]]:
    heard = [
        row for row in decisions_on({run for family in families.values() for run in family}) if row.kind == "upstream"
    ]
    firings, by_cause = firings_of(heard), defaultdict(list)
    for decision in heard:
        if ALONE not in decision.details:  # A step that was rerun by itself leaves the rest as it was.
            by_cause[decision.caused_by_id].append(decision)
    latest = {}
    for id, family in families.items():
        ordered = sorted((row for run in family for row in by_cause[run.id]), key=lambda row: row.id)
        latest[id] = list({row.origin_id or row.trigger_id: firings[row.id] for row in ordered}.values())
    return latest


def _state_of(run: Execution) -> str:
    if run.status == Status.WAITING and run.settings.decided_by_people:
        return "waiting"
    if not run.finished or (run.redrive_id and not run.redriven_as_id and _is_held(run.redrive_id)):
        return "running"
    return "success" if run.status == Status.SUCCESS else "failed"


def _is_held(decision_id: UUID) -> bool:
    return Decision.objects.filter(pk=decision_id, status=DecisionStatus.HELD).exists()


def _state_before_running(firing: Decision) -> str:
    if firing.reason in (Reason.EXPIRED, Reason.DISCARDED):
        return "failed"
    if firing.execution_id:
        return "success"
    return {"held": "running", "waiting": "waiting", "refused": "failed"}.get(firing.status, "success")
