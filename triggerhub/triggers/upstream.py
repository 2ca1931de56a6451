from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from triggerhub.triggers.base import TriggerSettings, supplied_by
from triggerhub.triggers.joining import Joining, with_empty_key
from triggerhub.triggers.topics import Heard, Topic, job_topic
from triggerhub.values.data import or_just_one
from triggerhub.values.events import ENDINGS, Event, Notice
from triggerhub.values.names import Address, Name, Reference
from triggerhub.values.paths import Mapped
from triggerhub.values.settings import Settings
from triggerhub.values.statuses import Status

FinalStatus = Literal["success", "failed", "stopped"]


class Upstream(Settings):
    shorthand = "job"

    job: Reference
    """The job to follow; namespace:name reaches into another namespace."""
    statuses: Annotated[list[FinalStatus], or_just_one(FinalStatus), Field(min_length=1)] = ["success"]
    """The final statuses that count."""
    map: dict[Name, Mapped] = {}
    """Arguments taken from that execution: $.arguments, $.config, $.outputs, $.status, $.execution_id."""
    wait: Literal["each", "all"] = "each"
    """Where the job runs for each item of a list: follow `each` execution, or fire once when `all` have ended."""


class UpstreamTrigger(Joining):
    color = "indigo"

    type: Literal["upstream"] = "upstream"
    upstreams: Annotated[list[Upstream], Field(min_length=1, max_length=1000)]
    """The jobs that it follows."""

    @field_validator("upstreams")
    @classmethod
    def _check_distinct(cls, upstreams: list[Upstream]) -> list[Upstream]:
        seen = set()
        for job, wait, status in ((own.job, own.wait, status) for own in upstreams for status in set(own.statuses)):
            if (job, wait, status) in seen:
                raise ValueError(f"'{job}' is listed twice for status {status}")
            seen.add((job, wait, status))
        return upstreams

    @cached_property
    def by_input(self) -> dict[str, Upstream]:
        """An input is named after its job, and also after its statuses if the job is listed again."""
        named: dict[str, Upstream] = {}
        for upstream in self.upstreams:
            status = f"{'all, ' * (upstream.wait == 'all')}{upstream.statuses[0]}"
            named[f"{upstream.job} ({status})" if upstream.job in named else upstream.job] = upstream
        return named

    def inputs(self) -> dict[str, dict[str, bool]]:
        return {name: supplied_by(self.event_map | upstream.map) for name, upstream in self.by_input.items()}

    def mapping(self, input: str = "") -> Mapping[str, Mapped]:
        upstream = self.by_input.get(input)
        return self.event_map | upstream.map if upstream else self.event_map

    def mapped_names(self) -> Iterator[tuple[str, str]]:
        yield from super().mapped_names()
        for index, upstream in enumerate(self.upstreams):
            yield from ((f"upstreams.{index}.map", name) for name in upstream.map)

    def upstream_jobs(self) -> list[str]:
        return [upstream.job for upstream in self.upstreams]

    def supplied_by_input(self, input: str) -> Collection[str]:
        return self.inputs().get(input, {})

    def awaited(self) -> str:
        return (
            super().awaited()
            if len(self.upstreams) > 1 or self.upstreams[0].wait == "each"
            else f"all items of {super().awaited()}"
        )

    def jobs_by_input(self) -> dict[str, list[str]]:
        return {name: [upstream.job] for name, upstream in self.by_input.items()}

    @classmethod
    def migrated(cls, data: dict[str, Any], version: int) -> dict[str, Any]:
        return with_empty_key(data) if version < 2 and data.get("mode") == "and" else data

    def topics(self, namespace: str) -> list[Topic]:
        return [Topic(job_topic(job)) for job in {Address.of(job, namespace) for job in self.upstream_jobs()}]

    def hear(self, notice: Notice[Any], namespace: str) -> Heard | None:
        if (run := notice.execution) is None:
            return None
        job, wait = run.job_address, "all" if notice.type in ENDINGS[True] else "each"
        waits = {upstream.wait for upstream in self.upstreams if Address.of(upstream.job, namespace) == job}
        if wait not in waits and (wait == "all" or run.is_item):
            return None
        payload = {
            "job": job.name,
            "status": run.status,
            "execution_id": str(run.id),
            "arguments": run.arguments,
            "config": run.public_config,
            "outputs": notice.payload["outputs"],  # In these, masked secrets are marked.
        }
        if wait == "all":
            payload["items"] = notice.payload["items"]
        input = self.input_for(job, run.status, namespace, wait)
        filtered = "" if input else f"Job {job.name} ended as {run.status}, which does not count."
        if wait not in waits:
            filtered = f"This execution of {job.name} is no item of a for_each, which `wait: all` follows."
        return Heard(payload, input, filtered, asked_for=run.status == Status.SUCCESS)

    def fired_by_hand(
        self, event: Event, namespace: str, now: Callable[[], datetime], last_success_slot: datetime | None
    ) -> Event:
        """A replayed upstream result counts as one input, and waits for the others as a real one does."""
        if not isinstance(payload := event.payload, dict):
            return event
        job = Address.of(str(payload.get("job")), namespace)
        input = self.input_for(
            job, payload.get("status", Status.SUCCESS), namespace, "all" if "items" in payload else "each"
        )
        return replace(event, input=input, direct=not (input and event.kind == self.type))

    def input_for(self, job: Address, status: str, namespace: str, wait: str) -> str:
        """The input that an execution of this job counts for; empty if none."""
        for name, upstream in self.by_input.items():
            if status in upstream.statuses and wait == upstream.wait and Address.of(upstream.job, namespace) == job:
                return name
        return ""


def upstreams_of(settings: TriggerSettings) -> list[Upstream]:
    """The upstreams of the trigger and of its sub-triggers."""
    return [each for _, node in settings.tree("") if isinstance(node, UpstreamTrigger) for each in node.upstreams]
