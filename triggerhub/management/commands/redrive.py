from argparse import ArgumentParser
from typing import Any

from triggerhub.actions import redriving, reruns
from triggerhub.management.base import HubCommand
from triggerhub.management.following import verdict
from triggerhub.models import Execution
from triggerhub.values.errors import HubError


class Command(HubCommand):
    help = "Run finished executions again with the same arguments, oldest first."
    works_remotely = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("executions", nargs="+", metavar="EXECUTION", help="its id")
        parser.add_argument("--again", action="store_true", help="also one that has been redriven before")
        parser.add_argument("--only", action="store_true", help="these steps only, and nothing that follows them")
        parser.add_argument("--dry-run", action="store_true", help="only show what would run, and what would be reused")

    def perform(self, **options: Any) -> None:
        visible = Execution.objects.visible_to(self.access)
        found = sorted({visible.find(id) for id in options["executions"]}, key=lambda execution: execution.id)
        request = redriving.Redrive(again=options["again"], downstream=not options["only"])
        if options["dry_run"]:
            preview = reruns.preview(self.access, found, request.downstream)
            lines = (
                f"{name.capitalize()}: {', '.join(step.job for step in steps) or 'nothing'}" for name, steps in preview
            )
            self.show(preview.dump(), *lines)
            return
        decisions = redriving.redrive_all(self.access, found, request)
        pairs = list(zip(found, decisions, strict=True))
        self.show(
            {"results": [{"redrive_of": old.id, **new.answer()} for old, new in pairs]},
            *(f"{old.id}: {verdict(new)}" for old, new in pairs),
        )
        if refused := sum(decision.status == "refused" for decision in decisions):
            raise HubError(f"{refused} of {len(found)} could not be redriven.")
