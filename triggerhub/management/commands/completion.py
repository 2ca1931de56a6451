from argparse import ArgumentParser
from typing import Any

import shtab
from django.core.management import get_commands, load_command_class

from triggerhub.management.base import HubCommand

PATHS = {"paths", "file", "manifest", "archive", "out", "trace_out", "trace_dir"}


class Command(HubCommand):
    help = "Print a script that completes commands and options in a shell."
    needs_hub = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("shell", choices=("bash", "zsh", "fish"))

    def perform(self, **options: Any) -> None:
        root = ArgumentParser("triggerhub")
        commands = root.add_subparsers()
        for name, app in sorted(get_commands().items()):
            if app in ("triggerhub", "monitoring"):
                command = load_command_class(app, name)
                parser = command.create_parser("triggerhub", name)
                for action in parser._actions:
                    if action.dest in PATHS:
                        action.complete = shtab.FILE  # type: ignore[attr-defined]
                commands.add_parser(name, help=command.help, parents=[parser], add_help=False)
        self.stdout.write(shtab.complete(root, options["shell"]))
