"""An execution and all that it leads to, for `fire --follow`."""

from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django.db.models import Q

from triggerhub.ledger.records import ExecutionRecord
from triggerhub.models import Decision, Execution, Trigger
from triggerhub.values.roles import Access
from triggerhub.values.statuses import OPEN, DecisionStatus, Status


class Chain:
    def __init__(self, first: Decision, access: Access) -> None:
        self._access = access
        assert first.execution_id
        self._first = first.execution_id
        self._running: set[UUID] = {first.execution_id}
        self._running.update(Execution.objects.filter(group=first.execution_id).values_list("pk", flat=True))
        self._open: set[UUID] = set()
        self.executions: dict[UUID, Execution] = {}
        """Those that have ended, in that order."""
        self.decisions: dict[UUID, Decision] = {}

    @property
    def work(self) -> Q:
        """The executions that a worker must run for this chain: its own, and those that they are queued behind."""
        blocked = Execution.objects.filter(pk__gte=self._first, blocked=True)
        held = Decision.objects.filter(pk__gt=self._first, status=DecisionStatus.HELD)
        ours = Q(pk=self._first) | Q(group=self._first) | Q(pk__gt=self._first, caused_by__isnull=False)
        lines = Execution.objects.filter(pk__gte=self._first, needs_place=True)
        return (
            ours | Q(pool__in=lines.values("pool")) | Q(job__in=blocked.values("job")) | Q(job__in=held.values("job"))
        )

    @property
    def holding(self) -> set[int]:
        """The triggers that hold one of its events."""
        held = (self.decisions[id] for id in self._open)
        return {one.trigger_id for one in held if one.status == DecisionStatus.HELD and one.trigger_id}

    @property
    def ended(self) -> bool:
        """Whether the chain is over. An incomplete join is not waited for, since nothing left could complete it."""
        return not (self._running or Trigger.objects.filter(pk__in=self.holding, enabled=True).exists())

    def advance(self) -> Iterator[Execution | Decision]:
        """Yield the executions that have ended since the last call, and the decisions that started no execution."""
        ended = list(
            Execution.objects.filter(pk__among=self._running).exclude(finished_at=None).order_by("finished_at")
        )
        self.executions |= {execution.id: execution for execution in ended}
        self._running -= self.executions.keys()
        yield from ended
        # A finish and its decisions are one commit, and their ids are in the order of time.
        new = Q(pk__gt=self._first, caused_by__in=[execution.id for execution in ended])
        for decision in Decision.objects.visible_to(self._access).filter(new | Q(pk__in=self._open)).order_by("id"):
            earlier, self.decisions[decision.id] = self.decisions.get(decision.id), decision
            (self._open.add if decision.status in OPEN else self._open.discard)(decision.id)
            if decision.execution_id:
                self._running |= {decision.execution_id} - self.executions.keys()
            elif decision.status != DecisionStatus.WAITING and (earlier is None or earlier.status != decision.status):
                yield decision

    @property
    def waiting(self) -> list[Decision]:
        return [decision for decision in self.decisions.values() if decision.status == DecisionStatus.WAITING]

    @property
    def problems(self) -> list[str]:
        failed = [
            f"{one.job_name} ended as {one.status}" for one in self.executions.values() if one.status != Status.SUCCESS
        ]
        stuck = [
            f"trigger {one.trigger_name} {one.status} its event ({one.reason})"
            for one in self.decisions.values()
            if one.status in (DecisionStatus.REFUSED, DecisionStatus.HELD) and not one.execution_id
        ]
        return [*failed, *stuck, *(["it has not ended"] if self._running else [])]

    def dump(self) -> dict[str, Any]:
        return {
            "executions": [ExecutionRecord.of(execution).dump() for execution in self.executions.values()],
            "decisions": [{"trigger": one.trigger_name, **one.answer()} for one in self.decisions.values()],
        }
