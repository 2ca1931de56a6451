"""What led to an execution and what followed from it."""

from collections.abc import Callable, Hashable
from uuid import UUID

from django.db.models import Q, QuerySet
from django.urls import reverse

from monitoring.conditions import ending
from monitoring.dashboard.drawing.layout import Edge, Graph, Node, lay_out
from monitoring.templatetags.dashboard import milliseconds
from triggerhub.models import Decision, Execution
from triggerhub.values.events import ENDINGS
from triggerhub.values.roles import Access

MOST_STEPS, MOST_PER_STEP = 4, 10


def chain_of(access: Access, execution: Execution) -> Graph | None:
    """The graph of a few steps before and after the execution."""
    visible = Execution.objects.visible_to(access).filter(group=None)
    execution = visible.filter(pk=execution.group_id).first() or execution if execution.group_id else execution

    def earlier(runs: list[Execution]) -> QuerySet[Execution]:
        return visible.filter(pk__in=[cause for run in runs for cause in _causes(run)][:MOST_PER_STEP])

    def later(runs: list[Execution]) -> QuerySet[Execution]:
        joined = [decision.execution_id for decision in decisions_after(access, runs)]
        return visible.filter(Q(pk__in=joined) | Q(caused_by__in=runs))[:MOST_PER_STEP]

    runs = sorted({execution, *_walk(execution, earlier), *_walk(execution, later)}, key=lambda run: run.id)
    nodes: dict[Hashable, Node] = {}
    edges: list[Edge] = []
    labels: dict[Edge, str] = {}
    unsuccessful = [run for run in runs if run.status in ("failed", "stopped")]
    for run in runs:
        nodes[run.id] = _execution_node(run, current=run == execution)
        entrance: Hashable = run.id
        if run.trigger_id and "redrive_of" not in run.details:
            entrance, url = ("trigger", run.id), reverse("dashboard:trigger", args=[run.trigger_id])
            nodes[entrance] = Node("trigger", run.trigger_name, f"{run.trigger_type} · fired", "total", url)
            edges.append((entrance, run.id))
            # A run that came before its cause ended, such as a request for approval, does not follow from that end.
            ended = (cause for cause in unsuccessful if cause.finished_at and cause.finished_at <= run.created_at)
            labels |= {(cause.id, entrance): ending([cause.status]) for cause in ended if cause.id in _causes(run)}
        edges += [(cause, entrance) for cause in _causes(run)]
    return lay_out(nodes, edges, labels) if len(runs) > 1 else None


def decisions_after(access: Access, executions: list[Execution]) -> list[Decision]:
    """The decisions that these executions' ends led to, including those that wait in a join."""
    ids = [f"{type}:{run.id}" for run in executions for type in (*ENDINGS[run.is_group], "execution.uncertain")]
    return list(Decision.objects.visible_to(access).filter(event_id__in=ids)[: 2 * MOST_PER_STEP])


def _walk(start: Execution, step: Callable[[list[Execution]], QuerySet[Execution]]) -> list[Execution]:
    found, edge = [], [start]
    for _ in range(MOST_STEPS):
        if not (edge := list(step(edge))):
            break
        found += edge
    return found


def _causes(run: Execution) -> list[UUID]:
    joined = (UUID(input["execution_id"]) for input in run.details.get("inputs", ()) if input["execution_id"])
    return list(dict.fromkeys(filter(None, (run.caused_by_id, *joined))))


def _execution_node(run: Execution, current: bool) -> Node:
    caption = run.status_label if run.duration_ms is None else f"{run.shown_status} · {milliseconds(run.duration_ms)}"
    if items := run.item_counts:
        caption = f"{run.shown_status} · {items['success']:,} of {items['total']:,}"
    return Node("job", run.job_name, caption, run.shown_status, reverse("dashboard:execution", args=[run.id]), current)
