from typing import Any

from monitoring.pools import PoolState
from triggerhub.management.base import HubCommand
from triggerhub.models import Pool, clock


class Command(HubCommand):
    help = "List the pools, with who holds each and who is next."
    works_remotely = True

    def perform(self, **options: Any) -> None:
        now = clock.now()
        pools = Pool.objects.visible_to(self.access).order_by("namespace", "name")
        states = {pool: PoolState.at(pool, self.access, now) for pool in pools}
        if self.json or not states:
            return self.show({"results": [state.dump() for state in states.values()]}, "There is no pool.")
        rows = [
            [
                *(pool, pool.settings.summary(), state.held, ", ".join(sorted({run.job for run in state.holders}))),
                *(state.waiting, state.line[0].job if state.line else ""),
            ]
            for pool, state in states.items()
        ]
        return self.print_table(["POOL", "ALLOWS", "HELD", "BY", "WAITING", "NEXT"], rows)
