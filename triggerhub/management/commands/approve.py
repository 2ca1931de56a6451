from typing import Any

from triggerhub.management.deciding import Deciding


class Command(Deciding):
    help = "Approve an execution that waits for a decision."

    def perform(self, **options: Any) -> None:
        self.decide(True, options)
