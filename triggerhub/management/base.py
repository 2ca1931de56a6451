"""What the commands share: the home, --json, printing, and errors as one message."""

import json
import os
import re
import sys
from argparse import SUPPRESS, ArgumentTypeError
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

from django.core.management.base import BaseCommand, CommandParser
from django.db import DatabaseError, InterfaceError
from pydantic_core import to_jsonable_python
lazy from rich.console import Console
lazy from rich.progress import Progress

from triggerhub.runtime.home import prepare
from triggerhub.values.errors import HubError


class HubCommand(BaseCommand):
    requires_system_checks = []
    suppressed_base_arguments = {"--version", "--verbosity", "--settings", "--pythonpath", "--traceback"}
    suppressed_base_arguments |= {"--no-color", "--force-color"}
    needs_hub: ClassVar[bool] = True
    json = False

    def perform(self, **options: Any) -> None:
        raise NotImplementedError

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        parser.add_argument("--json", action="store_true", help="print JSON")
        return parser

    def add_action(self, actions: Any, name: str, help: str) -> Any:
        """A sub-command, which takes --json after its name too."""
        parser = actions.add_parser(name, help=help, description=help)
        parser.add_argument("--json", action="store_true", default=SUPPRESS, help="print JSON")
        return parser

    def handle(self, **options: Any) -> None:
        self.json = options["json"]
        if self.needs_hub:
            prepare()
        self.perform(**options)

    def run_from_argv(self, argv: list[str]) -> None:
        try:
            super().run_from_argv(argv)
        except HubError as error:
            sys.exit(f"error: {error}")
        except (DatabaseError, InterfaceError) as error:
            sys.exit(f"error: The database cannot be used: {str(error).splitlines()[0]}")
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except OSError as error:
            sys.exit(f"error: {error}")
        except KeyboardInterrupt:
            sys.exit(130)

    def print(self, *lines: object) -> None:
        self.stdout.write("\n".join(map(_harmless, lines)))
        self.stdout.flush()

    def warn(self, *lines: object) -> None:
        for line in lines:
            self.stderr.write(_harmless(line), style_func=str)

    def print_json(self, data: Any) -> None:
        self.stdout.write(json.dumps(data, indent=2, default=to_jsonable_python))
        self.stdout.flush()

    def show(self, data: Any, *lines: object) -> None:
        self.print_json(data) if self.json else self.print(*lines)

    def print_table(self, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        cells = [header, *(["-" if cell is None else str(cell) for cell in row] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        if rows:
            self.print(*("  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in cells))

    @contextmanager
    def progress(self, description: str, total: int | None = None) -> Iterator[Callable[[int], object]]:
        """A bar on a terminal; otherwise nothing."""
        if not sys.stderr.isatty():
            yield lambda count: None
            return
        with Progress(console=Console(stderr=True), transient=True) as bars:
            task = bars.add_task(description, total=total)
            yield lambda count: bars.advance(task, count)


def _harmless(text: object) -> str:
    """Users' text must not drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", str(text))


def positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= 10**9:
        raise ArgumentTypeError(f"must be a whole number from 1 to a billion, not '{text}'")
    return int(text)


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise ArgumentTypeError(f"must look like name=value, not '{text}'")
    return name, value
