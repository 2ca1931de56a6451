"""What `approve`, `reject` and `approvals` share."""

from argparse import ArgumentParser
from typing import Any

from triggerhub.actions import approvals
from triggerhub.ledger.records import ExecutionRecord
from triggerhub.management.base import HubCommand
from triggerhub.models import Execution


class Deciding(HubCommand):
    works_remotely = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("execution", help="its id")
        parser.add_argument("--comment", default="", help="for the record")

    def decide(self, approved: bool, options: dict[str, Any]) -> None:
        execution = Execution.objects.visible_to(self.access).find(options["execution"])
        comment = approvals.Reply.parse({"comment": options["comment"]}).comment
        approvals.decide(self.access, execution, approved, comment)
        execution.refresh_from_db()
        self.show(ExecutionRecord.of(execution).dump(), f"It is {execution.outputs['decision']}.")
