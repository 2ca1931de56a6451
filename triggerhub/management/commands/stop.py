from argparse import ArgumentParser
from typing import Any

from triggerhub.actions import executions
from triggerhub.ledger.records import ExecutionRecord
from triggerhub.management.base import HubCommand
from triggerhub.models import Execution


class Command(HubCommand):
    help = "Stop an execution. One that is running ends within a few seconds."
    works_remotely = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("execution", help="its id")

    def perform(self, **options: Any) -> None:
        execution = Execution.objects.visible_to(self.access).find(options["execution"])
        executions.stop(self.access, execution)
        execution.refresh_from_db()
        self.show(
            ExecutionRecord.of(execution).dump(), "It is stopped." if execution.finished else "It is being stopped."
        )
