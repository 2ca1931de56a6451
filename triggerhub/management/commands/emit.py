from argparse import ArgumentParser
from typing import Any

from triggerhub.actions.publishing import Published, publish
from triggerhub.management.base import HubCommand
from triggerhub.management.following import verdict
from triggerhub.values.errors import HubError
from triggerhub.values.events import EventId
from triggerhub.values.settings import Settings


class Head(Settings):
    type: EventId
    id: EventId | None


class Command(HubCommand):
    help = "Publish an event to the event triggers that hear it."
    works_remotely = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("type", help="its name, such as orders.created")
        parser.add_argument("payload", nargs="?", metavar="JSON", help="its payload, or @FILE; @- reads standard input")
        parser.add_argument("--event-id", help="makes the command safe to repeat")

    def perform(self, **options: Any) -> None:
        payload = self.caller.json("payload", options["payload"]) if options["payload"] else None
        event = Head.parse({"type": options["type"], "id": options["event_id"]})
        decisions = publish(self.access, [Published(event.type, event.id, payload)])
        self.show(
            {"results": [{"trigger": one.trigger_name or None, **one.answer()} for one in decisions]},
            *[f"{one.trigger_name}: {verdict(one)}" for one in decisions] or ["No trigger hears it."],
        )
        if refused := sum(one.status == "refused" and one.reason != "replay" for one in decisions):
            raise HubError(f"{refused} of {len(decisions)} triggers refused it.")
