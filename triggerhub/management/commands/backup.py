from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from triggerhub.ledger.backup import back_up
from triggerhub.management.base import HubCommand


class Command(HubCommand):
    help = "Copy the whole database to one SQLite file, consistently, while the hub runs."
    needs_hub = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="the new file; nothing is overwritten")

    def perform(self, **options: Any) -> None:
        self.open_hub(may_be_shared=True)
        with self.progress("Copying") as advance:
            counts = back_up(options["file"], advance)
        note = "The key is not in it: keep TRIGGERHUB_SECRET_KEY, or the home's secret_key file, to open its secrets."
        self.show(
            {"file": options["file"], "rows": counts},
            f"Wrote {sum(counts.values()):,} rows to {options['file']}.",
            note,
        )
