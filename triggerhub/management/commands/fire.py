from argparse import ArgumentParser
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from typing import Any
from uuid import UUID, uuid5

from django.db.models import Q

from triggerhub.actions import firing
from triggerhub.engine.timers.scheduler import Scheduler
from triggerhub.ledger.records import ExecutionRecord
from triggerhub.management.base import HubCommand, Progress, assignment
from triggerhub.management.callers import Caller
from triggerhub.management.chain import Chain
from triggerhub.management.following import describe, hub_is_running, verdict
from triggerhub.models import Decision, Execution, Trigger
from triggerhub.values.errors import HubError, NotFound
from triggerhub.values.statuses import OPEN
lazy from triggerhub.runtime import roles


class Command(HubCommand):
    help = "Fire a trigger by hand."
    works_remotely = True
    _chain: Chain | None = None
    _is_interrupted = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("trigger", help="its name or id")
        parser.add_argument(
            "--arg", action="append", default=[], type=assignment, metavar="NAME=VALUE", help="an argument"
        )
        parser.add_argument(
            "--event-json",
            metavar="JSON",
            help="the payload, or @FILE; or a whole event, with source_kind, event_id and payload",
        )
        parser.add_argument("--event-id", help="makes the command safe to repeat")
        parser.add_argument("--force", action="store_true", help="pass a cooldown, delay or window; never a limit")
        parser.add_argument("--dry-run", action="store_true", help="list each check, and write nothing")
        parser.add_argument("--wait", action="store_true", help="wait for the execution; without a hub, run it here")
        parser.add_argument("--follow", action="store_true", help="likewise for all that it starts in turn")

    def perform(self, **options: Any) -> Progress | None:
        trigger, request = Trigger.find_for(self.access, options["trigger"]), _request(self.caller, options)
        if request.dry_run:
            answer = firing.dry_run(self.access, trigger, request, from_text=True)
            checks = (
                f"{'ok' if check['passed'] else 'NO'}  {check['check']}  {check['message']}".rstrip()
                for check in answer["checks"]
            )
            self.show(answer, *checks, f"It would be {answer['status']}. This was a dry run; nothing was written.")
            return None
        decision = firing.fire(self.access, trigger, request, from_text=True)
        if decision.status == "refused" and decision.reason != "replay":
            if self.json:
                self.print_json(decision.answer())
            raise HubError(f"refused ({decision.reason}): {decision.message}")
        if options["wait"] or options["follow"]:
            return Progress(subject=str(decision.id))
        self.show(decision.answer(), verdict(decision))
        return None

    def follow(self, progress: Progress, **options: Any) -> Progress | None:
        decision = self._decision(progress)
        if _is_open(decision) and not self._is_interrupted:
            return progress
        if not decision.execution_id:
            self.show(decision.answer(), verdict(decision))
            return None
        execution = Execution.objects.visible_to(self.access).find(str(decision.execution_id))
        if options["follow"]:
            return self._follow_chain(decision, execution, progress)
        if not (execution.finished or self._is_interrupted):
            return progress
        answer = decision.answer() | {"execution": ExecutionRecord.of(execution).dump()}
        self.show(
            answer, *execution.log().splitlines(), *([describe(execution)] if execution.status == "success" else [])
        )
        if execution.status != "success":
            raise HubError(describe(execution))
        return None

    def wait(self, progress: Progress, **options: Any) -> None:
        """Wait for the execution. If no hub is running, run it in this process."""
        signals, left = roles.Signals(), [progress]

        def has_ended() -> bool:
            if self._chain and self._chain.holding and not hub_is_running("beat"):
                Scheduler(only=Q(pk__in=self._chain.holding)).tick()
            left[:] = filter(None, [self.follow(left[0], **options)])
            return not left

        signals.wait(until=lambda: not _is_open(self._decision(progress)))
        decision, work = self._decision(progress), None
        if decision.execution_id and not hub_is_running():
            work = Chain(decision, self.access).work if options["follow"] else _work_for(decision)
        with roles.worker(signals, only=work) if work else nullcontext():
            signals.wait(until=has_ended, every=0.05)
        self._is_interrupted = True
        if left:
            self.follow(left[0], **options)

    def _decision(self, progress: Progress) -> Decision:
        with suppress(ValueError, Decision.DoesNotExist):
            return Decision.objects.visible_to(self.access).get(pk=UUID(progress.subject))
        raise NotFound("The decision is no longer in the ledger.")

    def _follow_chain(self, decision: Decision, first: Execution, progress: Progress) -> Progress | None:
        """Each request of a remote caller walks the chain from its start, and prints only what is new."""
        chain = self._chain = self._chain or Chain(decision, self.access)
        steps: list[Execution | Decision] = []
        while more := list(chain.advance()):
            steps += more
        seen = set(progress.seen)
        new = {key: step for step in steps if (key := uuid5(step.id, step.status)) not in seen}
        self._report(new.values())
        if not (chain.ended or self._is_interrupted):
            return Progress(subject=progress.subject, seen=[*progress.seen, *new])
        self._report(chain.waiting)
        if self.json:
            record = ExecutionRecord.of(chain.executions.get(first.id, first)).dump()
            self.print_json(decision.answer() | {"execution": record, "chain": chain.dump()})
        if chain.problems:
            raise HubError(f"The chain failed: {'; '.join(chain.problems)}.")
        return None

    def _report(self, steps: Iterable[Execution | Decision]) -> None:
        for step in [] if self.json else steps:
            if isinstance(step, Execution):
                self.print(f"--- {step.job_name}", *step.log().splitlines(), describe(step))
            else:
                self.print(f"--- trigger {step.trigger_name}", verdict(step))


def _is_open(decision: Decision) -> bool:
    if decision.status in OPEN and not hub_is_running("beat"):
        raise HubError(f"{verdict(decision)} No hub is running to take it further.")
    return decision.status in OPEN


def _work_for(decision: Decision) -> Q:
    """The executions that a worker must run: the decision's own, and those that it is queued behind."""
    execution = Execution.objects.get(pk=str(decision.execution_id))
    if execution.blocked or execution.is_group:
        return Q(job=decision.job_id, pk__lte=execution.id) | Q(group=execution.id)
    return Q(pk=decision.execution_id)


def _request(caller: Caller, options: dict[str, Any]) -> firing.Fire:
    request: dict[str, Any] = {key: options[key] for key in ("event_id", "force", "dry_run") if options[key]}
    if text := options["event_json"]:
        given = caller.json("--event-json", text)
        whole = (
            isinstance(given, dict)
            and given.keys() & {"source_kind", "payload"}
            and given.keys() <= firing.Fire.known_keys()
        )
        request = (given if whole else {"payload": given}) | request
    parsed = firing.Fire.parse(request)
    return parsed.model_copy(update={"arguments": parsed.arguments | dict(options["arg"])})
