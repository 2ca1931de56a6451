from argparse import ArgumentParser
from typing import Any

from triggerhub.actions import maintenance
from triggerhub.ledger.records import MaintenanceRecord
from triggerhub.management.base import HubCommand
from triggerhub.models import Maintenance, clock


class Command(HubCommand):
    help = "Say what is held for maintenance; hold or release a namespace or the whole hub."
    works_remotely = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action")
        hold = self.add_action(actions, "hold", "accept events, and start nothing")
        hold.add_argument("reason", help="shown in a banner on every page")
        hold.add_argument("--until", help="a duration such as 2h, or a time; left out, until it is released")
        for action in (hold, self.add_action(actions, "release", "let work resume")):
            action.add_argument("--namespace", help="left out, the whole hub")

    def perform(self, **options: Any) -> None:
        given = {key: options[key] for key in ("namespace", "reason", "until") if options.get(key) is not None}
        if options["action"] == "hold":
            row = maintenance.hold(self.access, maintenance.Hold.parse(given))
            return self.show(MaintenanceRecord.of(row).dump(), row.sentence)
        if options["action"] == "release":
            message = maintenance.release(self.access, maintenance.Release.parse(given))
            return self.show({"message": message}, message)
        rows = Maintenance.objects.visible_to(self.access).in_force(clock.now()).order_by("namespace")
        results = [MaintenanceRecord.of(row).dump() for row in rows]
        return self.show({"results": results}, *[row.sentence for row in rows] or ["Nothing is held."])
