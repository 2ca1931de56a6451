import time
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.db.models import Q

from triggerhub.engine.timers.scheduler import Scheduler
from triggerhub.ledger.records import ExecutionRecord
from triggerhub.ledger.trace import write_traces
from triggerhub.management.base import HubCommand, positive
from triggerhub.management.following import describe, hub_is_running
from triggerhub.models import Decision, Execution, Trigger, clock
from triggerhub.runtime import roles
from triggerhub.runtime.rescue import watching_home
from triggerhub.triggers.schedule import Schedule
from triggerhub.values.errors import Conflict, HubError
from triggerhub.values.ids import new_id


class Command(HubCommand):
    help = "Run one schedule in the foreground, a number of times. It refuses beside a live scheduler."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("trigger", help="the name or id of a cron or interval trigger")
        parser.add_argument(
            "--max-runs", type=positive, required=True, metavar="N", help="stop after this many executions"
        )
        parser.add_argument("--trace-out", type=Path, metavar="FILE", help="write their traces here")

    def perform(self, **options: Any) -> None:
        trigger = Trigger.objects.find(options["trigger"])
        if not isinstance(trigger.settings, Schedule) or trigger.parent_id:
            raise Conflict(f"'{trigger}' is not a cron or interval trigger with a job of its own; use `fire`.")
        if not trigger.enabled:
            raise Conflict(f"Trigger '{trigger}' is paused.")
        if hub_is_running("beat"):
            raise Conflict("A scheduler is running, and fires this trigger already; stop it first.")
        if options["trace_out"]:
            options["trace_out"].touch()  # A path that cannot be written fails now, before anything runs.
        self._began = new_id(clock.now())
        executions = self._run(trigger, options["max_runs"])
        if options["trace_out"]:
            write_traces(options["trace_out"], executions)
        if self.json:
            self.print_json([ExecutionRecord.of(execution).dump() for execution in executions])
        if len(executions) < options["max_runs"]:
            cause = self._obstacle(trigger) or "It was interrupted."
            raise HubError(f"Only {len(executions)} of {options['max_runs']} runs took place. {cause}")
        if failed := sum(execution.status != "success" for execution in executions):
            raise HubError(f"{failed} of {len(executions)} executions did not succeed.")

    def _run(self, trigger: Trigger, most: int) -> list[Execution]:
        signals, scheduler = roles.Signals(), Scheduler(only=Q(pk=trigger.pk), most_slots=1)
        ours = Execution.objects.of(trigger).filter(pk__gt=self._began).order_by("id")
        ended: list[Execution] = []
        with watching_home(), roles.worker(signals, only=Q(trigger=trigger)):
            while len(ended) < most and not signals.count:
                # The scheduler pauses during a run, so that no held slot is left to run after the last one.
                execution = ours[len(ended) :].first()
                if execution and execution.finished:
                    ended.append(execution)
                    if not self.json:
                        self.print(*execution.log().splitlines(), describe(execution))
                elif not execution and self._obstacle(trigger):
                    break
                else:
                    time.sleep(0.02 if execution else scheduler.tick())
        return ended

    def _obstacle(self, trigger: Trigger) -> str:
        """The reason to stop waiting for the next slot, or an empty string."""
        for refusal in Decision.objects.of(trigger).filter(pk__gt=self._began, status="refused", kind=trigger.type)[:1]:
            return f"A slot was refused: {refusal.message}"
        return "" if Trigger.objects.find(trigger.pk).enabled else "The trigger has been paused."
