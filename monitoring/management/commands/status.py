from argparse import ArgumentParser
from datetime import datetime, timedelta
from typing import Any

from monitoring.health import health
from monitoring.pauses import Pauses
from monitoring.state import TriggerFilter, TriggerState, monitored, stats_of
from monitoring.templatetags.dashboard import label
from triggerhub.ledger.filters import filtered
from triggerhub.management.base import HubCommand
from triggerhub.models import clock
from triggerhub.values.durations import roughly
from triggerhub.values.names import Address


class Command(HubCommand):
    help = "Show the state of every trigger."
    works_remotely = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("q", nargs="?", metavar="TEXT", help="only names that hold this")
        parser.add_argument("--status", help="active, failed, cooldown, disabled (paused), or attention")
        parser.add_argument("--type", help="only this type of trigger")
        parser.add_argument("--namespace", help="only this namespace")

    def perform(self, **options: Any) -> None:
        now, pauses = clock.now(), Pauses.load()
        triggers = filtered(TriggerFilter, monitored(self.access).roots(), options)
        states = [TriggerState.at(trigger, now, pauses) for trigger in triggers.order_by("namespace", "name")]
        stats, warnings = stats_of(triggers, now), health(now).warnings
        if self.json:
            return self.print_json(
                {**stats.dump(), "warnings": warnings, "triggers": [state.dump() for state in states]}
            )
        header = (
            "TRIGGER",
            "TYPE",
            "JOB",
            "STATUS",
            "LAST STATUS",
            "LAST EVALUATION",
            "COOLDOWN",
            "NEXT CHECK",
            "HELD",
        )
        self.print_table(header, [_row(state, now) for state in states])
        counts = f"{stats.active_triggers} active, {stats.failed_triggers} failed, {stats.in_cooldown} in cooldown"
        return self.print(f"{stats.total_triggers} triggers: {counts}", *warnings)


def _row(state: TriggerState, now: datetime) -> tuple[object, ...]:
    return (
        Address(state.namespace, state.name),
        state.type,
        state.job,
        ", ".join(map(label, dict.fromkeys([state.status, *state.attention]))),
        "running" if state.running else state.last_status,
        state.last_evaluation_at and f"{roughly(now - state.last_evaluation_at)} ago",
        roughly(timedelta(seconds=state.cooldown_remaining_seconds)) if state.cooldown_remaining_seconds else None,
        state.next_check_at and ("due" if state.next_check_at <= now else f"in {roughly(state.next_check_at - now)}"),
        state.held + state.waiting or None,
    )
