"""Runs the engine's rules in memory, on a simulated clock."""

import heapq
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta

from triggerhub.engine.admission import gate, holding, joins, result_effects
from triggerhub.engine.runs import completion
from triggerhub.engine.store.memory import MemoryUnit
from triggerhub.jobs.run import Outcome
from triggerhub.models import Decision, Execution, Job, Trigger
from triggerhub.triggers import TriggerSettings
from triggerhub.values.errors import Invalid
from triggerhub.values.events import Event
from triggerhub.values.specs import spec_of

type ResultOf = Callable[[str], tuple[Outcome, timedelta]]
"""How the execution of an event id ends, and after how long."""


class Simulation:
    """Simulates one trigger and its job, starting with no history."""

    def __init__(self, name: str, settings: TriggerSettings, job: Job, result_of: ResultOf) -> None:
        if settings.unreadable:
            raise Invalid({"": settings.unreadable})
        self._result_of, self._unit = result_of, MemoryUnit()
        self._finishes: list[tuple[datetime, object, Execution, Outcome]] = []
        self._unit.jobs[job.pk] = Job(
            pk=job.pk, namespace=job.namespace, name=job.name, kind=job.kind, version_id=job.version_id
        )
        self.triggers: dict[str, Trigger] = {}
        for id, (dotted, node) in enumerate(settings.tree(name), start=1):
            parent = self.triggers.get(dotted.rpartition(".")[0])
            place = {"name": dotted, "job_id": job.pk, "parent_id": parent and parent.pk, "root_id": parent and -1}
            trigger = Trigger(pk=-id, type=node.type, spec=spec_of(node), **place)
            self.triggers[dotted] = self._unit.triggers[-id] = trigger

    def play(self, events: Iterable[tuple[datetime, Event]], until: datetime) -> list[Decision]:
        decisions = []
        for at, event in events:
            self._advance(at)
            decisions.append(gate.decide(self._unit, event))
        self._advance(until)
        return decisions

    def _advance(self, until: datetime) -> None:
        unit, root = self._unit, self._unit.triggers[-1]
        while True:
            result_effects.apply(unit)
            self._start_queued()
            unit.store_keys()
            unit.notices.clear()
            finish = self._finishes[0][0] if self._finishes else None
            unit.now = min(filter(None, (finish, root.release_at, root.join_due_at, until)))
            if unit.now == finish:
                completion.end_attempt(unit, *heapq.heappop(self._finishes)[2:])
            elif unit.now == root.release_at:
                holding.release_due(unit, root)
            elif unit.now == root.join_due_at:
                joins.pass_deadlines(unit, root)
            else:
                return

    def _start_queued(self) -> None:
        while self._unit.queued:
            execution = self._unit.queued.pop()
            outcome, duration = self._result_of(execution.event_id)
            heapq.heappush(self._finishes, (execution.created_at + duration, execution.id, execution, outcome))
