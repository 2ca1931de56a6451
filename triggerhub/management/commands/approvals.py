from argparse import ArgumentParser
from typing import Any

from triggerhub.actions import approvals
from triggerhub.ledger.records import ExecutionRecord
from triggerhub.management.deciding import Deciding


class Command(Deciding):
    help = "List the executions that wait for a decision, or approve or reject one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action")
        for name in ("approve", "reject"):
            super().add_arguments(self.add_action(actions, name, f"{name} one execution"))

    def perform(self, **options: Any) -> None:
        self.decide(options["action"] == "approve", options) if options["action"] else self._list()

    def _list(self) -> None:
        rows = [(run, approvals.question_of(run)) for run in approvals.pending(self.access)]
        if self.json or not rows:
            results = [ExecutionRecord.of(run).dump() | {"message": message} for run, message in rows]
            self.show({"results": results}, "Nothing waits for a decision.")
        else:
            self.print_table(["ID", "JOB", "MESSAGE"], [[run.id, run.job_address, message] for run, message in rows])
