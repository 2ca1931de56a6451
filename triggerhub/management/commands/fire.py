import os
import time
from argparse import ArgumentParser
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from django.db.models import Q

from triggerhub.actions import firing
from triggerhub.engine.timers.scheduler import Scheduler
from triggerhub.ledger.records import ExecutionRecord
from triggerhub.management.base import HubCommand, assignment
from triggerhub.management.chain import Chain
from triggerhub.management.following import describe, hub_is_running
from triggerhub.models import Decision, Execution, Trigger
from triggerhub.values.data import load_json
from triggerhub.values.errors import HubError, Invalid
from triggerhub.values.roles import COMMAND_LINE
lazy from triggerhub.runtime import roles


class Command(HubCommand):
    help = "Fire a trigger by hand."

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

    def perform(self, **options: Any) -> None:
        trigger, request = Trigger.objects.find(options["trigger"]), _request(options)
        if request.dry_run:
            answer = firing.dry_run(COMMAND_LINE, trigger, request, from_text=True)
            checks = (
                f"{'ok' if check['passed'] else 'NO'}  {check['check']}  {check['message']}".rstrip()
                for check in answer["checks"]
            )
            return self.show(
                answer, *checks, f"It would be {answer['status']}. This was a dry run; nothing was written."
            )
        decision = firing.fire(COMMAND_LINE, trigger, request, from_text=True)
        if decision.status == "refused" and decision.reason != "replay":
            if self.json:
                self.print_json(decision.answer())
            raise HubError(f"refused ({decision.reason}): {decision.message}")
        signals = roles.Signals() if options["wait"] or options["follow"] else None
        if signals:
            _wait_for_release(decision, signals)
        if not (signals and decision.execution_id):
            reason = f" ({decision.reason})" if decision.reason else ""
            which = f" Execution {decision.execution_id}." if decision.execution_id else ""
            self.show(decision.answer(), f"{decision.status}{reason}: {decision.message}{which}")
            return None
        if options["follow"]:
            return self._follow(decision, signals)
        execution = _wait_for_execution(decision, signals)
        answer = decision.answer() | {"execution": ExecutionRecord.of(execution).dump()}
        self.show(
            answer, *execution.log().splitlines(), *([describe(execution)] if execution.status == "success" else [])
        )
        if execution.status != "success":
            raise HubError(describe(execution))
        return None

    def _follow(self, decision: Decision, signals: roles.Signals) -> None:
        chain = Chain(decision)

        def has_ended() -> bool:
            if chain.holding and not hub_is_running("beat"):
                Scheduler(only=Q(pk__in=chain.holding)).tick()
            self._report(chain.advance())
            return chain.ended

        with nullcontext() if hub_is_running() else roles.worker(signals, only=chain.work):
            signals.wait(until=has_ended, every=0.05)
        self._report(chain.waiting)
        if self.json:
            first = ExecutionRecord.of(Execution.objects.find(str(decision.execution_id))).dump()
            self.print_json(decision.answer() | {"execution": first, "chain": chain.dump()})
        if chain.problems:
            raise HubError(f"The chain failed: {'; '.join(chain.problems)}.")

    def _report(self, steps: Iterable[Execution | Decision]) -> None:
        for step in steps:
            if self.json:
                continue
            if isinstance(step, Execution):
                self.print(f"--- {step.job_name}", *step.log().splitlines(), describe(step))
            else:
                self.print(f"--- trigger {step.trigger_name}", f"{step.status} ({step.reason}): {step.message}")


def _wait_for_release(decision: Decision, signals: roles.Signals) -> None:
    while decision.status in ("held", "waiting") and not signals.count:
        if not hub_is_running("beat"):
            raise HubError(
                f"{decision.status} ({decision.reason}): {decision.message} No hub is running to take it further."
            )
        time.sleep(0.2)
        decision.refresh_from_db()


def _wait_for_execution(decision: Decision, signals: roles.Signals) -> Execution:
    ours = Execution.objects.filter(pk=str(decision.execution_id))
    earlier = (
        Q(job=decision.job_id, pk__lte=decision.execution_id) if ours.get().blocked else Q(pk=decision.execution_id)
    )
    with nullcontext() if hub_is_running() else roles.worker(signals, only=earlier):
        signals.wait(until=lambda: ours.get().finished, every=0.02)
    return ours.get()


def _request(options: dict[str, Any]) -> firing.Fire:
    request: dict[str, Any] = {key: options[key] for key in ("event_id", "force", "dry_run") if options[key]}
    if text := options["event_json"]:
        try:
            given = load_json(Path(text[1:]).read_bytes() if text.startswith("@") else os.fsencode(text))
        except ValueError as error:
            raise Invalid({"--event-json": f"is {error}"}) from None
        whole = (
            isinstance(given, dict)
            and given.keys() & {"source_kind", "payload"}
            and given.keys() <= firing.Fire.known_keys()
        )
        request = (given if whole else {"payload": given}) | request
    parsed = firing.Fire.parse(request)
    return parsed.model_copy(update={"arguments": parsed.arguments | dict(options["arg"])})
