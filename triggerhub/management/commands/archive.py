from argparse import ArgumentParser, ArgumentTypeError
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from triggerhub.ledger.archiving import archive, preview
from triggerhub.management.base import HubCommand
from triggerhub.models import clock
from triggerhub.values.durations import parse_duration
from triggerhub.values.errors import HubError


def moment(text: str) -> datetime | timedelta:
    with suppress(ValueError):
        time = datetime.fromisoformat(text)
        return time if time.tzinfo else time.replace(tzinfo=UTC)
    with suppress(ValueError):
        if not text.isdecimal():  # A bare number such as 2026 is unlikely to mean seconds.
            return parse_duration("0" if text == "now" else text)
    raise ArgumentTypeError(f"'{text}' is neither a time such as 2027-01-31T06:00:00Z nor an age such as 30d")


class Command(HubCommand):
    help = "Move finished history to a SQLite file. Without --apply it only says what would move."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--before", type=moment, required=True, metavar="TIME", help="a date, a time (UTC), or an age such as 30d"
        )
        parser.add_argument("--out", type=Path, metavar="FILE", help="the new archive; nothing is overwritten")
        parser.add_argument("--apply", action="store_true", help="copy, verify the copy, and remove")

    def perform(self, **options: Any) -> None:
        before = clock.now() - age if isinstance(age := options["before"], timedelta) else age
        counts = preview(before)
        if options["apply"] and not options["out"]:
            raise HubError("--apply needs --out, the file to copy to.")
        if options["apply"]:
            with self.progress("Archiving", 2 * counts["decisions"]) as advance:
                counts = archive(before, options["out"], advance=advance)
        what = "{decisions:,} decisions and {executions:,} executions ({bytes:,} bytes)".format(**counts)
        sentence = (
            f"Moved {what} to {options['out']}." if options["apply"] else f"Would move {what}. Add --out FILE --apply."
        )
        self.show({"applied": options["apply"], "before": before, "out": options["out"], **counts}, sentence)
