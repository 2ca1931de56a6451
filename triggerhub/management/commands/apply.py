from argparse import ArgumentParser
from typing import Any

from triggerhub.actions.applying import apply
from triggerhub.management import applying
from triggerhub.management.base import HubCommand


class Command(HubCommand):
    help = "Load manifests, all or nothing, and show what changes. History, cooldowns and held events stay."
    works_remotely = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("paths", nargs="+", metavar="PATH", help="a manifest, a folder, or - for standard input")
        parser.add_argument("--dry-run", action="store_true", help="save nothing; also backtest the changed triggers")
        parser.add_argument("--prune", action="store_true", help="remove what they made and no longer have")
        parser.add_argument("--name", help="remember the definitions under this name, not under their files'")
        applying.add_filling_arguments(parser)

    def perform(self, **options: Any) -> None:
        with self.progress("Applying"):
            files = applying.files_of(self.caller, options["paths"], options)
            environment = self.caller.variables(files.environment_names)
            applied = apply(self.access, files, environment, options["prune"], options["dry_run"])
        self.print_json(applied.dump()) if self.json else self.print(*applying.describe(applied))
