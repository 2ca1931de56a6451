"""What the commands share: the caller, --json, printing, and errors as one message."""

import json
import os
import re
import sys
import time
from argparse import SUPPRESS, ArgumentTypeError
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, ClassVar
from uuid import UUID

from django.conf import settings
from django.core.management.base import BaseCommand, CommandParser
from django.db import DatabaseError, InterfaceError, connection
from pydantic import Field
from pydantic_core import to_jsonable_python
lazy from rich.console import Console
lazy from rich.progress import Progress as Bars

from triggerhub.management.callers import Caller
from triggerhub.runtime.home import prepare
from triggerhub.values.errors import HubError
from triggerhub.values.roles import Access
from triggerhub.values.settings import Settings

POLL_SECONDS = 0.2


class Progress(Settings):
    """How far a command has got. A remote caller keeps it between requests, so waiting holds no thread of the hub's."""

    subject: Annotated[str, Field(max_length=100)]
    """What it follows."""
    count: Annotated[int, Field(ge=0)] = 0
    """How much it has printed."""
    tail: str = ""
    """The last characters that it printed."""
    seen: list[Annotated[UUID, Field(strict=False)]] = []
    """The executions and decisions that it has printed."""


class HubCommand(BaseCommand):
    requires_system_checks = []
    suppressed_base_arguments = {"--version", "--verbosity", "--settings", "--pythonpath", "--traceback"}
    suppressed_base_arguments |= {"--no-color", "--force-color"}
    needs_hub: ClassVar[bool] = True
    works_remotely: ClassVar[bool] = False
    """If true, the command must check `access`, and read files and variables only through `caller`."""
    caller = Caller()
    json = False

    @property
    def access(self) -> Access:
        return self.caller.access

    def perform(self, **options: Any) -> Progress | None:
        """Run the command. Returns its progress if `follow` has to continue it."""
        raise NotImplementedError

    def follow(self, progress: Progress, **options: Any) -> Progress | None:
        """Print what is new, and change nothing. It is called until it gives None."""
        raise HubError("This command follows nothing.")

    def wait(self, progress: Progress, **options: Any) -> None:
        """Call `follow` until it ends. Only local commands use this; a remote caller sends a request for each call."""
        while following := self.follow(progress, **options):
            time.sleep(POLL_SECONDS if following == progress else 0)
            progress = following

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        parser.add_argument("--json", action="store_true", help="print JSON")
        if self.works_remotely:
            parser.add_argument("--remote", metavar="URL", help="run it on this hub, with TRIGGERHUB_TOKEN")
        return parser

    def add_action(self, actions: Any, name: str, help: str) -> Any:
        """A sub-command, which takes --json after its name too."""
        parser = actions.add_parser(name, help=help, description=help)
        parser.add_argument("--json", action="store_true", default=SUPPRESS, help="print JSON")
        return parser

    def handle(self, **options: Any) -> None:
        self.json = options["json"]
        if options.get("remote"):  # The entry point handles --remote, so this is an abbreviation.
            raise HubError("Write --remote in full.")
        if self.needs_hub:
            self.open_hub()
        if progress := self.perform(**options):
            self.wait(progress, **options)

    def open_hub(self, **how: bool) -> None:
        if self.caller.is_remote:
            return
        if os.environ.get("TRIGGERHUB_REMOTE"):
            raise HubError("This works only on the hub's own machine, without TRIGGERHUB_REMOTE.")
        if prepare(**how):
            is_file = connection.vendor == "sqlite"
            place = f"{'' if is_file else 'the database '}{connection.settings_dict['NAME']}"
            self.warn(f"Made a new hub in {place}{'' if is_file else f', with its home in {settings.HUB_HOME}'}.")

    def run_from_argv(self, argv: list[str]) -> None:
        try:
            super().run_from_argv(argv)
        except (DatabaseError, InterfaceError) as error:
            sys.exit(f"error: The database cannot be used: {str(error).splitlines()[0]}")
        except BrokenPipeError:
            raise
        except OSError as error:
            sys.exit(f"error: {error}")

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
        if self.caller.is_remote or not sys.stderr.isatty():
            yield lambda count: None
            return
        with Bars(console=Console(stderr=True), transient=True) as bars:
            task = bars.add_task(description, total=total)
            yield lambda count: bars.advance(task, count)


def _harmless(text: object) -> str:
    """Replace control characters, so that users' text cannot send commands to the terminal."""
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
