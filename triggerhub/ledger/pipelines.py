"""Which jobs follow which, by the upstream triggers that are defined now."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from graphlib import TopologicalSorter
from typing import NamedTuple

from triggerhub.models import Job, Subscription, Trigger
from triggerhub.models.cache import until_definitions_change
from triggerhub.triggers.topics import JOB_TOPIC, job_topic
from triggerhub.triggers.upstream import UpstreamTrigger
from triggerhub.values.names import Address


class Link(NamedTuple):
    before: int
    after: int
    on_success: bool
    filtered: bool
    """Its trigger has a `when`."""


class Pipelines(NamedTuple):
    into: Mapping[int, list[Link]]
    out_of: Mapping[int, list[Link]]

    def around(self, job_id: int) -> list[int]:
        """All jobs connected to this one, with upstream jobs first."""
        found, edge = {job_id}, [job_id]
        while edge:
            links = [link for id in edge for link in (*self.into.get(id, ()), *self.out_of.get(id, ()))]
            edge = list({id for link in links for id in link[:2]} - found)
            found.update(edge)
        return self._ordered(found)

    def after(self, job_ids: Iterable[int]) -> list[int]:
        """The jobs that their successes lead to, in order."""
        found: set[int] = set()
        edge = list(job_ids)
        while edge:
            edge = list({link.after for id in edge for link in self.out_of.get(id, ()) if link.on_success} - found)
            found.update(edge)
        return self._ordered(found)

    def _ordered(self, ids: set[int]) -> list[int]:
        before = {id: sorted({link.before for link in self.into.get(id, ())} & ids) for id in sorted(ids)}
        return list(TopologicalSorter(before).static_order())


@until_definitions_change
def pipelines() -> Pipelines:
    followed = Subscription.objects.filter(topic__startswith=JOB_TOPIC)
    topics = set(followed.values_list("topic", flat=True))
    named = Job.objects.values_list("pk", "namespace", "name")
    jobs = {address: id for id, *parts in named if job_topic(address := Address(*parts)) in topics}
    into, out_of = defaultdict(list), defaultdict(list)
    for trigger in Trigger.objects.filter(pk__in=followed.values("trigger")).only("namespace", "spec", "job_id"):
        for upstream in trigger.settings.upstreams if isinstance(trigger.settings, UpstreamTrigger) else ():
            if before := jobs.get(Address.of(upstream.job, trigger.namespace)):
                link = Link(before, trigger.job_id, "success" in upstream.statuses, bool(trigger.settings.when))
                into[link.after].append(link)
                out_of[before].append(link)
    return Pipelines(dict(into), dict(out_of))
