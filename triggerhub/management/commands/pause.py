from argparse import ArgumentParser
from typing import Any

from triggerhub.actions import triggers
from triggerhub.management.base import HubCommand
from triggerhub.models import Trigger


class Command(HubCommand):
    help = "Pause a trigger. What it holds, and its open joins, stay."
    works_remotely = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("trigger", help="its name or id")

    def perform(self, **options: Any) -> None:
        trigger = Trigger.find_for(self.access, options["trigger"])
        triggers.set_enabled(self.access, trigger, False)
        self.show({"id": trigger.pk, "name": trigger.name, "enabled": False}, f"{trigger} is paused.")
