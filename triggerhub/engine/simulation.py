"""The engine's own rules, run in memory on a made-up clock."""

import heapq
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from itertools import count
from typing import Any
from uuid import UUID

from django.db import models

from triggerhub.engine.admission import gate, holding, joins
from triggerhub.engine.runs import completion
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.engine.store.verdict import Verdict
from triggerhub.jobs.run import Outcome
from triggerhub.models import Decision, Execution, Job, Trigger
from triggerhub.triggers import TriggerSettings
from triggerhub.values.events import Event

Fate = Callable[[str], tuple[Outcome, timedelta]]
"""How the execution of an event id ends, and after how long."""


class Simulation(UnitOfWork):
    """A trigger with these settings and no past, alone with its job."""

    def __init__(self, name: str, settings: TriggerSettings, job: Job, fate: Fate) -> None:
        super().__init__()
        self._fate = fate
        self._open: dict[object, dict[object, Decision]] = defaultdict(dict)
        self._finishes: list[tuple[datetime, int, Execution, Outcome]] = []
        self._order = count()
        self.consumed = defaultdict(lambda: None)
        self.jobs[job.pk] = Job(
            pk=job.pk, namespace=job.namespace, name=job.name, kind=job.kind, version_id=job.version_id
        )
        self.ids: dict[str, int] = {}
        for id, (dotted, node) in enumerate(settings.tree(name), start=1):
            self.ids[dotted], parent = -id, self.ids.get(dotted.rpartition(".")[0])
            place = {"name": dotted, "job_id": job.pk, "parent_id": parent, "root_id": parent and -1}
            self.triggers[-id] = Trigger(pk=-id, type=node.type, spec=json.dumps(node.dump()), **place)

    def play(self, events: Iterable[tuple[datetime, Event]], until: datetime) -> list[Decision]:
        decisions = []
        for at, event in events:
            self._advance(at)
            decisions.append(gate.decide(self, event))
        self._advance(until)
        return decisions

    def _advance(self, until: datetime) -> None:
        root = self.triggers[-1]
        while True:
            finish = self._finishes[0][0] if self._finishes else None
            self.now = min(filter(None, (finish, root.release_at, root.join_due_at, until)))
            if self.now == finish:
                completion.end_attempt(self, *heapq.heappop(self._finishes)[2:])
            elif self.now == root.release_at:
                holding.release(self, root)
            elif self.now == root.join_due_at:
                joins.pass_deadlines(self, root)
            else:
                return
            self.notices.clear()

    def lock(self, trigger_ids: Iterable[int | None] = (), job_ids: Iterable[int | None] = ()) -> None:
        pass

    def flush(self) -> None:
        pass

    @property
    def ledger_full(self) -> bool:
        return False

    def add(self, row: models.Model) -> None:
        if isinstance(row, Execution):
            outcome, duration = self._fate(row.event_id)
            heapq.heappush(self._finishes, (self.now + duration, next(self._order), row, outcome))

    def rule(self, decision: Decision, verdict: Verdict) -> None:
        if decision.status != verdict.status:
            self._open[decision.status].pop(decision.id, None)
            self._open[verdict.status][decision.id] = decision
        super().rule(decision, verdict)

    def credit(self, decision_ids: list[str], execution_id: UUID | None) -> None:
        pass

    def ready_held(self, trigger: Trigger, **match: Any) -> Iterator[Decision]:
        for decision in list(self._open["held"].values()):
            if decision.ready_at <= self.now and all(getattr(decision, key) == value for key, value in match.items()):
                yield decision

    def next_ready_at(self, trigger: Trigger) -> datetime | None:
        return next((held.ready_at for held in self._open["held"].values() if held.ready_at > self.now), None)

    def waiting_at(self, join: Trigger, key: str) -> list[Decision]:
        return [other for other in self._open["waiting"].values() if (other.join_id, other.join_key) == (join.pk, key)]

    def waiting_by_deadline(self, trigger: Trigger) -> list[Decision]:
        return sorted(
            (other for other in self._open["waiting"].values() if other.until),
            key=lambda other: other.until or self.now,
        )
