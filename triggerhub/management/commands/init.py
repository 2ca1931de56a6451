from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from triggerhub.management.base import HubCommand
from triggerhub.values.errors import Conflict

STARTER = """\
# Jobs are work to run, and triggers say when. Run this with: triggerhub serve {name}
jobs:
  greet:
    kind: command
    command: [echo, "Hello, {{{{ name }}}}"]
    parameters:
      name: {{type: string, default: world}}

triggers:
  every-minute:
    type: interval
    job: greet
    every: 1m

  weekday-mornings:
    type: cron
    job: greet
    cron: "0 9 * * mon-fri"
    timezone: UTC
    map: {{name: $.date}}

  by-hand:  # triggerhub fire by-hand --arg name=you --wait
    type: manual
    job: greet
"""


class Command(HubCommand):
    help = "Write a starter manifest."
    needs_hub = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "file", nargs="?", type=Path, default=Path("triggerhub.yaml"), help="where (triggerhub.yaml)"
        )

    def perform(self, **options: Any) -> None:
        path = options["file"] / "triggerhub.yaml" if options["file"].is_dir() else options["file"]
        if path.exists():
            raise Conflict(f"{path} exists already, and is not overwritten.")
        path.write_text(STARTER.format(name=path.name))
        self.show({"file": path}, f"Wrote {path}. Run it with: triggerhub serve {path}")
