from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.conf import settings

from triggerhub.actions.applying import Applied, apply
from triggerhub.config.moving import follow_home
from triggerhub.ledger.settled import settled
from triggerhub.ledger.trace import write_traces
from triggerhub.management import applying
from triggerhub.management.base import positive
from triggerhub.management.serving import Serving
from triggerhub.models import Decision, Execution, clock
from triggerhub.runtime import roles
from triggerhub.runtime.home import create_first_admin, exclusively
from triggerhub.runtime.web import WebServer
from triggerhub.values.ids import new_id
from triggerhub.values.statuses import UNFINISHED


class Command(Serving):
    help = "Run everything at once. The first start makes the database, the keys and an admin user."
    is_one_role = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("manifest", nargs="?", help="a manifest, or a folder of them, to apply first")
        applying.add_filling_arguments(parser)
        self.add_address_arguments(parser)
        parser.add_argument(
            "--max-events",
            type=positive,
            metavar="N",
            help="stop when this many events have been accepted, and their executions have ended",
        )
        parser.add_argument("--trace-dir", type=Path, metavar="DIR", help="write the trace of each execution here")

    def perform(self, **options: Any) -> None:
        with exclusively("serve", refusal=f"Another `triggerhub serve` is running on {settings.HUB_HOME}."):
            signals, server = roles.Signals(), WebServer(options["host"], options["port"])
            settings.HUB_OWN_URL = server.url
            follow_home()
            applied = self._apply(options) if options["manifest"] else Applied()
            start = new_id(clock.now())
            accepted = Decision.objects.filter(pk__gt=start, status__in=("queued", "held", "waiting"))
            most, trace = options["max_events"], _tracer(options["trace_dir"])
            with roles.worker(signals):
                with roles.web(server), roles.beat():
                    self.announce(server.url, create_first_admin(), **applied.dump())
                    signals.wait(lambda: trace() or (most and accepted.count() >= most), every=0.02 if most else 0.2)
                if most:
                    ours = Execution.objects.filter(pk__gt=start, status__in=UNFINISHED)
                    signals.wait(lambda: not ours.exists(), every=0.02)
            trace()

    def _apply(self, options: dict[str, Any]) -> Applied:
        files = applying.files_of(self.caller, [options["manifest"]], options)
        applied = apply(self.access, files, self.caller.variables(files.environment_names))
        if not self.json:
            self.print(*applying.describe(applied))
        return applied


def _tracer(folder: Path | None) -> Callable[[], None]:
    """Each call writes the traces of the executions that have ended since the last."""
    if folder is None:
        return lambda: None
    folder.mkdir(parents=True, exist_ok=True)
    oldest = new_id(clock.now())

    def trace() -> None:
        nonlocal oldest
        all_finished = True
        for execution in settled(Execution.objects.filter(pk__gt=oldest)).rows.order_by("id"):
            all_finished &= execution.finished
            oldest = execution.id if all_finished else oldest
            if execution.finished and not (path := folder / f"{execution.id}.json").exists():
                write_traces(path, [execution])

    return trace
