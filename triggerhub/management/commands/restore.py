from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from triggerhub.ledger.backup import restore
from triggerhub.management.base import HubCommand


class Command(HubCommand):
    help = (
        "Load a backup into an empty database, SQLite or PostgreSQL. It needs the key that the backup was made under."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def perform(self, **options: Any) -> None:
        with self.progress("Restoring") as advance:
            counts = restore(options["file"], advance)
        self.show(
            {"file": options["file"], "rows": counts}, f"Restored {sum(counts.values()):,} rows from {options['file']}."
        )
