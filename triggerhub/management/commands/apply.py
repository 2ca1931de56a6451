from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path
from typing import Any

from triggerhub.config.definitions import Definitions, Report
from triggerhub.config.manifest import read_manifest
from triggerhub.config.references import stored
from triggerhub.ledger.backtest import Backtest, backtest
from triggerhub.management import applying
from triggerhub.management.base import HubCommand
from triggerhub.models import Trigger
from triggerhub.values.errors import Invalid

MOST_BACKTESTS = 20


class Command(HubCommand):
    help = "Load a manifest, all or nothing, and show what changes. History, cooldowns and held events stay."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a manifest in YAML or JSON")
        parser.add_argument("--dry-run", action="store_true", help="save nothing; also backtest the changed triggers")
        parser.add_argument(
            "--prune", action="store_true", help="remove what its namespace has and the manifest has not"
        )

    def perform(self, **options: Any) -> None:
        path, dry_run = options["file"], options["dry_run"]
        with self.progress(f"Applying {path}"):
            definitions = read_manifest(path)
            report = applying.apply(path, definitions, options["prune"], dry_run)
            tests = _backtests(definitions, report) if dry_run else []
        self.show(
            applying.dump(report) | {"dry_run": dry_run, "backtests": [test.dump() for test in tests]},
            *applying.diff(report),
            *(
                line
                for test in tests
                for line in (
                    f"Backtest of {test.trigger}. {test.sentence}",
                    *(f"    {text}" for text in test.unknown[:-1]),
                )
            ),
            *applying.summary(report, dry_run),
        )


def _backtests(definitions: Definitions, report: Report) -> list[Backtest]:
    edited = [change.address for change in report.changes if (change.action, change.kind) == ("update", "trigger")]
    tests = []
    for address, trigger in stored(Trigger, edited[:MOST_BACKTESTS]).items():
        with suppress(Invalid):  # It fits only the job as this manifest changes it.
            tests.append(backtest(trigger, definitions.triggers[address]))
    return [test for test in tests if test.events or test.firings_after]
