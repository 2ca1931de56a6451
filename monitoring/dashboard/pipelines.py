"""Jobs and triggers as a graph."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from django.db.models.functions import Coalesce
from django.urls import reverse

from monitoring.conditions import ending
from monitoring.dashboard.cache_key import definitions
from monitoring.dashboard.drawing.layout import ALL_ITEMS, Edge, Graph, Node, lay_out
from monitoring.pauses import Pauses
from monitoring.state import TriggerState, monitored
from monitoring.templatetags.dashboard import label
from triggerhub.models import Job, Subscription, Trigger
from triggerhub.triggers.topics import job_topic
from triggerhub.triggers.upstream import upstreams_of
from triggerhub.values.names import Address
from triggerhub.values.roles import VIEWER, Access

MOST_NODES = 80


class Key(NamedTuple):
    kind: str
    id: int
    namespace: str


class Links(NamedTuple):
    jobs: list[Key]
    """Those in a chain first, then by name."""
    before: dict[Key, list[Key]]
    after: dict[Key, list[Key]]


def pipeline_of(access: Access, now: datetime, focus: Job | None, namespace: str = "") -> tuple[Graph, bool]:
    """The graph around one job, or else around a namespace's jobs, and whether it was cut short."""
    links, current = _links(definitions()), focus and Key("job", focus.pk, focus.namespace)
    starts = [current] if current else [job for job in links.jobs if namespace in ("", job.namespace)]
    found = list(islice(_connected(access, links, starts), MOST_NODES + 1))
    keys = found[:MOST_NODES]
    jobs = Job.objects.visible_to(access).in_bulk([key.id for key in keys if key.kind == "job"])
    triggers = monitored(access).in_bulk([key.id for key in keys if key.kind == "trigger"])
    nodes: dict[Hashable, Node] = {}
    pauses = Pauses.load()
    for key in keys:
        if key.kind == "job" and key.id in jobs:
            nodes[key] = _job_node(jobs[key.id], key == current)
        elif key.kind == "trigger" and key.id in triggers:
            nodes[key] = _trigger_node(triggers[key.id], now, pauses)
    edges = [(key, end) for key in keys for end in links.after.get(key, ())]
    return lay_out(nodes, edges, _endings(jobs.values(), triggers.values())), len(found) > MOST_NODES


def _endings(jobs: Iterable[Job], triggers: Iterable[Trigger]) -> dict[Edge, str]:
    """A label for each link that is not simply on success."""
    keys = {job.address: Key("job", job.pk, job.namespace) for job in jobs}
    statuses: dict[Edge, set[str]] = defaultdict(set)
    whole: set[Edge] = set()
    for trigger in triggers:
        for upstream in upstreams_of(trigger.settings):
            if start := keys.get(Address.of(upstream.job, trigger.namespace)):
                statuses[edge := (start, Key("trigger", trigger.pk, trigger.namespace))].update(upstream.statuses)
                whole |= {edge} if upstream.wait == "all" else set()
    labels = {
        edge: ", ".join(filter(None, [ALL_ITEMS * (edge in whole), ending(own)])) for edge, own in statuses.items()
    }
    return {edge: text for edge, text in labels.items() if text}


def _connected(access: Access, links: Links, starts: list[Key]) -> Iterator[Key]:
    """The connected nodes, nearest first, never passing through one that the viewer may not see."""
    seen = set()
    for start in starts:
        ahead = deque([start])
        while ahead:
            if (key := ahead.popleft()) not in seen and access.allows(VIEWER, key.namespace):
                seen.add(key)
                yield key
                ahead += links.before.get(key, []) + links.after.get(key, [])


@lru_cache(maxsize=1)
def _links(_: object) -> Links:
    named = Job.objects.order_by("namespace", "name").values_list("pk", "namespace", "name")
    by_topic = {job_topic(Address(namespace, name)): Key("job", id, namespace) for id, namespace, name in named}
    jobs = {job.id: job for job in by_topic.values()}
    roots = Trigger.objects.roots().order_by("name").values_list("pk", "namespace", "job")
    listening = Subscription.objects.filter(trigger__type="upstream").values_list(
        "topic", Coalesce("trigger__root", "trigger"), "trigger__namespace"
    )
    starts = {Key("trigger", id, namespace): jobs[job] for id, namespace, job in roots if job in jobs}
    feeds = [
        (by_topic[topic], Key("trigger", id, namespace)) for topic, id, namespace in listening if topic in by_topic
    ]
    before, after = defaultdict(list), defaultdict(list)
    for start, end in [*feeds, *starts.items()]:
        before[end].append(start)
        after[start].append(end)
    return Links(sorted(jobs.values(), key=lambda job: job not in after), dict(before), dict(after))


def _job_node(job: Job, current: bool) -> Node:
    status = "running" if job.unfinished else "overdue" if job.overdue else job.last_status or "idle"
    words = {"idle": "never run", "running": "awaiting approval" if job.settings.decided_by_people else "running"}
    caption = f"job · {words.get(status, status)}"
    return Node("job", str(job), caption, status, reverse("dashboard:job", args=[job.pk]), current)


def _trigger_node(trigger: Trigger, now: datetime, pauses: Pauses) -> Node:
    status = TriggerState.at(trigger, now, pauses).look
    if status == "active" and trigger.waiting:
        status = "waiting"
    type = "for each" if trigger.settings.for_each else "AND" if trigger.settings.join else trigger.type
    return Node(
        "trigger", str(trigger), f"{type} · {label(status)}", status, reverse("dashboard:trigger", args=[trigger.pk])
    )
