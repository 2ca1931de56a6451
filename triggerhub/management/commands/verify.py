from typing import Any

from triggerhub.ledger.verification import verify
from triggerhub.management.base import HubCommand
from triggerhub.values.errors import HubError
from triggerhub.values.roles import ADMIN


class Command(HubCommand):
    help = "Check that every accepted event is accounted for. It can run beside a live hub."
    works_remotely = True

    def perform(self, **options: Any) -> None:
        self.access.require(ADMIN)
        with self.progress("Verifying"):
            found = verify()
        counts = (
            f"{name.title()}: " + (", ".join(f"{count:,} {status}" for status, count in found[name].items()) or "none")
            for name in ("decisions", "executions")
        )
        self.show(found, *counts, *found["problems"] or ["Every accepted event is accounted for."])
        if not found["ok"]:
            raise HubError(f"The ledger has {len(found['problems'])} problems.")
