from argparse import ArgumentParser
from typing import Any

from triggerhub.actions import approvals
from triggerhub.ledger.records import ExecutionRecord
from triggerhub.management.base import HubCommand
from triggerhub.models import Execution
from triggerhub.values.roles import COMMAND_LINE


class Command(HubCommand):
    help = "List the executions that wait for a decision, or approve or reject one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action")
        for name in ("approve", "reject"):
            action = self.add_action(actions, name, f"{name} one execution")
            action.add_argument("execution", help="its id")
            action.add_argument("--comment", default="", help="for the record")

    def perform(self, **options: Any) -> None:
        if not options["action"]:
            return self._list()
        execution = Execution.objects.find(options["execution"])
        comment = approvals.Reply.parse({"comment": options["comment"]}).comment
        approvals.decide(COMMAND_LINE, execution, options["action"] == "approve", comment)
        execution.refresh_from_db()
        return self.show(ExecutionRecord.of(execution).dump(), f"It is {execution.outputs['decision']}.")

    def _list(self) -> None:
        rows = [(run, approvals.question_of(run)) for run in approvals.pending(COMMAND_LINE)]
        if self.json or not rows:
            results = [ExecutionRecord.of(run).dump() | {"message": message} for run, message in rows]
            self.show({"results": results}, "Nothing waits for a decision.")
        else:
            self.print_table(["ID", "JOB", "MESSAGE"], [[run.id, run.job_address, message] for run, message in rows])
