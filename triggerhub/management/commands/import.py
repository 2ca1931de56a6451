from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from triggerhub.ledger.state_import import import_state
from triggerhub.management.base import HubCommand
from triggerhub.runtime.home import prepare
from triggerhub.values.roles import COMMAND_LINE


class Command(HubCommand):
    help = "Bring in what another system has."
    needs_hub = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        state = self.add_action(actions, "state", "consume event ids from a JSON file, as uncertain; nothing is run")
        state.add_argument("file", type=Path)
        state.add_argument("--apply", action="store_true", help="store them, and keep an exact copy of the file")

    def perform(self, **options: Any) -> None:
        prepare()
        report = import_state(options["file"], options["apply"], COMMAND_LINE.name)
        lines = (
            f"{name}: {ids['new']} new ids, {ids['already_consumed']} consumed already"
            for name, ids in report["triggers"].items()
        )
        end = (
            f"Imported. A copy of the file is at {report['backup']}."
            if report["applied"]
            else "Nothing was stored; add --apply."
        )
        self.show(report, *lines, end)
