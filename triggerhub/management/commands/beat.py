from typing import Any

from triggerhub.management.serving import Serving
from triggerhub.runtime import roles


class Command(Serving):
    help = "Run the clock: schedules, cooldowns, checks, recovery and housekeeping. Run any number."

    def perform(self, **options: Any) -> None:
        signals = roles.Signals()
        with roles.beat():
            self.show({}, "The scheduler is ready.")
            signals.wait()
