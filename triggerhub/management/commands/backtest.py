from argparse import ArgumentParser
from typing import Any

from triggerhub.config.documents import load_documents
from triggerhub.config.editing import patched, shape_of
from triggerhub.ledger.backtest import PERIOD, backtest
from triggerhub.ledger.backtest_job import job_after
from triggerhub.management import applying
from triggerhub.management.base import HubCommand, assignment
from triggerhub.models import Trigger
from triggerhub.triggers import TYPES
from triggerhub.values.durations import parse_duration
from triggerhub.values.errors import NotFound


class Command(HubCommand):
    help = "Replay a trigger's stored events through edited settings, and show the firings gained, lost and delayed."
    works_remotely = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("trigger", help="its name or id")
        parser.add_argument(
            "--set",
            action="append",
            default=[],
            type=assignment,
            metavar="KEY=VALUE",
            help="an edit, such as limits.max_runs_per_day=5",
        )
        parser.add_argument("--manifest", help="take the edited settings from this file")
        applying.add_filling_arguments(parser)
        parser.add_argument(
            "--since", type=parse_duration, default=PERIOD, metavar="DURATION", help="how far back (7d)"
        )

    def perform(self, **options: Any) -> None:
        trigger = Trigger.objects.visible_to(self.access).find(options["trigger"])
        shape, jobs = shape_of(trigger), {}
        if options["manifest"]:
            manifest = applying.files_of(self.caller, [options["manifest"]], options).definitions()
            edited, jobs = manifest.triggers.get(trigger.address), manifest.jobs
            if edited is None:
                raise NotFound(f"{options['manifest']} has no trigger '{trigger}'.")
            shape = edited.dump()
        for place, text in options["set"]:
            value = text if place in ("cron", "when") else next(iter(load_documents(text.encode())), None)
            for key in reversed(place.split(".")):
                value = {key: value}
            shape = patched(shape, value)
        settings = TYPES.parse(shape)
        result = backtest(trigger, settings, job_after(self.access, trigger, settings, jobs), options["since"])
        if self.json:
            return self.print_json(result.dump())
        rows = [
            (
                change,
                f"{firing.at:%Y-%m-%d %H:%M:%S}",
                firing.event_id,
                firing.before,
                firing.after,
                firing.delay_seconds,
            )
            for change, firings in result.examples.items()
            for firing in firings
        ]
        self.print_table(("CHANGE", "AT", "EVENT", "BEFORE", "AFTER", "SECONDS LATER"), rows)
        return self.print(result.sentence, *result.unknown)
