from argparse import ArgumentParser
from typing import Any

from triggerhub.actions import kept_events, triggers
from triggerhub.management.base import HubCommand
from triggerhub.models import Decision, Trigger
from triggerhub.values.brief import count


class Command(HubCommand):
    help = "Resume a paused trigger. A schedule starts from now, and held events are released."
    works_remotely = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("trigger", help="its name or id")
        parser.add_argument("--kept", choices=("run", "discard"), help="what to do with the events that it kept")

    def perform(self, **options: Any) -> None:
        trigger = Trigger.find_for(self.access, options["trigger"])
        triggers.set_enabled(self.access, trigger, True)
        lines = [f"{trigger} is enabled."]
        if options["kept"] == "run" and Decision.objects.kept_by(trigger).exists():
            lines.append(kept_events.run(self.access, trigger))
        elif options["kept"] == "discard":
            lines.append(f"Discarded {count(kept_events.discard(self.access, trigger), 'kept event')}.")
        if kept := Decision.objects.kept_by(trigger).count():
            lines.append(f"It keeps {count(kept, 'event')} from a pause; add --kept run or --kept discard.")
        self.show({"id": trigger.pk, "name": trigger.name, "enabled": True, "kept": kept}, *lines)
