from argparse import ArgumentParser
from typing import Any

from triggerhub.ledger.records import ExecutionRecord
from triggerhub.management.base import HubCommand, Progress
from triggerhub.management.following import describe
from triggerhub.models import Execution, Job, Trigger
from triggerhub.values.errors import HubError, NotFound

TAIL = 200


class Command(HubCommand):
    help = "Print what an execution has written."
    works_remotely = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("what", metavar="EXECUTION", help="its id; or a trigger or job, for its latest")
        parser.add_argument("--follow", "-f", action="store_true", help="go on until it ends, and fail if it does")

    def perform(self, **options: Any) -> Progress | None:
        return self.follow(Progress(subject=str(self._find(options["what"]).id)), **options)

    def follow(self, progress: Progress, **options: Any) -> Progress | None:
        execution = Execution.objects.visible_to(self.access).find(progress.subject)
        goes_on, log = options["follow"] and not execution.finished, execution.log()
        if goes_on:
            log = log[: log.rfind("\n") + 1]
        if not self.json and (new := log[_printed(log, progress) :]):
            self.print(new.removesuffix("\n").replace("\r\n", "\n"))
        if goes_on:
            return Progress(subject=progress.subject, count=len(log), tail=log[-TAIL:])
        if self.json:
            self.print_json(ExecutionRecord.of(execution).dump() | {"log": log})
        if options["follow"] and execution.status != "success":
            raise HubError(describe(execution))
        return None

    def _find(self, what: str) -> Execution:
        visible = Execution.objects.visible_to(self.access)
        if trigger := Trigger.objects.visible_to(self.access).addressed(what).first():
            latest = visible.of(trigger).order_by("id").last()
        elif job := Job.objects.visible_to(self.access).addressed(what).first():
            latest = visible.filter(job=job).order_by("id").last()
        else:
            return visible.find(what)
        if latest is None:
            raise NotFound(f"'{what}' has no executions.")
        return latest


def _printed(log: str, progress: Progress) -> int:
    """Where the new part starts. A retry puts a heading before the old part, and a long log loses some of it."""
    if log.endswith(progress.tail, 0, progress.count):
        return min(progress.count, len(log))
    found = log.find(progress.tail, max(0, progress.count - len(progress.tail)))
    found = log.rfind(progress.tail) if found < 0 else found
    return found + len(progress.tail) if found >= 0 else 0
