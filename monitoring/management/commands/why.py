from argparse import ArgumentParser
from typing import Any

from monitoring.details import detail_of
from monitoring.why import why
from triggerhub.management.base import HubCommand
from triggerhub.models import Trigger, clock
from triggerhub.models.links import link

ADVICE = {
    "enable": "To enable it: triggerhub resume {trigger}",
    "reset-cooldown": "Reset it in the dashboard, or POST /api/v1/triggers/{trigger}/reset-cooldown.",
    "evaluate": "To check now, POST /api/v1/triggers/{trigger}/evaluate.",
    "fire": "To run it now: triggerhub fire {trigger}",
    "edit": "Mend its definition, and apply that.",
    "see-execution": "See {link}",
    "see-workers": "Start one: triggerhub serve, or triggerhub worker and triggerhub beat.",
}


class Command(HubCommand):
    help = "Say what a trigger waits for, or what stopped it."
    works_remotely = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("trigger", help="its name or id")

    def perform(self, **options: Any) -> None:
        trigger, now = Trigger.objects.visible_to(self.access).find(options["trigger"]), clock.now()
        if self.json:
            return self.print_json(detail_of(trigger, now).dump())
        sentence, action, execution = why(trigger, now)
        advice = ADVICE.get(action, "").format(trigger=trigger, link=execution and link(f"executions/{execution.id}/"))
        return self.print(sentence, *filter(None, [advice]))
