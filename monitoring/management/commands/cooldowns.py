from argparse import ArgumentParser
from datetime import timedelta
from typing import Any

from monitoring.keys import KeyFilter, KeyState, live_keys, most_pressing
from triggerhub.actions import triggers
from triggerhub.ledger.filters import filtered
from triggerhub.management.base import HubCommand
from triggerhub.models import Trigger, clock
from triggerhub.models.trigger_key import KEY_STATES
from triggerhub.values.durations import roughly

MOST_LISTED = 1000


class Command(HubCommand):
    help = "List the keys of a trigger with `per`, or reset the cooldown of one key or of the whole trigger."
    works_remotely = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("trigger", help="its name or id")
        parser.add_argument("text", nargs="?", help="a part of a key's values")
        parser.add_argument("--state", choices=KEY_STATES)
        resets = parser.add_mutually_exclusive_group()
        resets.add_argument("--reset", metavar="KEY", help="the id of a key")
        resets.add_argument("--reset-all", action="store_true")

    def perform(self, **options: Any) -> None:
        trigger, now = Trigger.objects.visible_to(self.access).find(options["trigger"]), clock.now()
        if options["reset"] or options["reset_all"]:
            triggers.reset_cooldown(self.access, trigger, options["reset"])
            return self.show({"message": "The cooldown has been reset."}, "The cooldown has been reset.")
        found = filtered(KeyFilter, live_keys(trigger, now), {"q": options["text"], "state": options["state"]})
        states = {key: KeyState.at(key, now) for key in most_pressing(found)[:MOST_LISTED]}
        if self.json or not states:
            return self.show({"results": [state.dump() for state in states.values()]}, "It has no such key in use.")
        rows = [
            [key.pk, key, roughly(timedelta(seconds=state.cooldown_remaining_seconds)), key.failures, key.held]
            for key, state in states.items()
        ]
        return self.print_table(["ID", "KEY", "COOLDOWN", "FAILURES", "HELD"], rows)
