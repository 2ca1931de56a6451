from argparse import ArgumentParser
from typing import Any

from monitoring.grid.table import GridRequest, grid_of
from triggerhub.management.base import HubCommand
from triggerhub.models import clock


class Command(HubCommand):
    help = "Show which days, or other values of an argument, a pipeline has completed."
    works_remotely = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("job", help="any job of the pipeline")
        parser.add_argument("--argument", default="", help="left out, the one that most of its jobs take")
        parser.add_argument("--from", dest="start", default="", help="the first value")
        parser.add_argument("--to", dest="end", default="", help="the last value")

    def perform(self, **options: Any) -> None:
        request = GridRequest.parse({key: options[key] for key in GridRequest.known_keys()})
        grid = grid_of(self.access, request, clock.now())
        if self.json or not grid.columns:
            return self.show(grid.dump(), "Nothing has run with such an argument.")
        lines = [
            [*column, *(None if (state := row.cells[index].state) == "never_run" else state for row in grid.rows)]
            for index, column in enumerate(grid.columns)
        ]
        return self.print_table([grid.argument.upper(), "STATE", *(str(row.job) for row in grid.rows)], lines)
