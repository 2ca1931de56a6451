"""Each process's resident memory over many executions, from webhook to finished command.

python -m benchmarks.memory [--executions 100000] [--embedded]
"""

import argparse
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil

from tests.faults.records import query, unfinished
from tests.faults.senders import SENDERS, post
from tests.faults.workload import TOKEN, Event
from tests.support.live import LiveHub
from tests.support.servers import Postgres, Redis, wait_for

ROUNDS = 10
WARM_ROUNDS = 2  # Threads, connections and caches are made on first use.
MOST_GROWTH = 0.1
KEYED = {"parameters": {"key": {"type": "string"}}}
WEBHOOK = {"type": "webhook", "auth": {"scheme": "token", "secret": "token"}, "cooldown_seconds": 0}
MANIFEST = {
    "secrets": {"token": {"env": "SENDERS_TOKEN"}},
    "jobs": {"echo": {"kind": "command", "command": ["echo", "{{ key }}"], **KEYED}},
    "triggers": {"hook": {**WEBHOOK, "job": "echo", "map": {"key": "$.key"}}},
}


def execute(hub: LiveHub, numbers: range) -> None:
    def send(number: int) -> None:
        wait_for(lambda: post(hub.port, Event("hook", f"k{number}"), timeout=30) in (200, 202))

    with ThreadPoolExecutor(SENDERS) as senders:
        list(senders.map(send, numbers))
    wait_for(lambda: not unfinished(hub), seconds=600, every=0.5)


def measure(hub: LiveHub, executions: int) -> list[list[float]]:
    """After each round, the MiB of each process."""
    print(f"{'executions':>10}", *(f"{process.args[1] + ' MiB':>11}" for process in hub.processes))
    rounds = []
    for index in range(ROUNDS):
        execute(hub, range(executions * index // ROUNDS, executions * (index + 1) // ROUNDS))
        ((succeeded,),) = query(hub, "SELECT count(*) FROM triggerhub_execution WHERE status = 'success'")
        rounds.append([psutil.Process(process.pid).memory_info().rss / 2**20 for process in hub.processes])
        print(f"{succeeded:>10,}", *(f"{size:>11.1f}" for size in rounds[-1]), flush=True)
    if succeeded != executions:
        sys.exit(f"Only {succeeded:,} of {executions:,} executions succeeded.")
    return rounds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--executions", type=int, default=100_000)
    parser.add_argument("--embedded", action="store_true", help="`serve` on SQLite, in place of the three roles")
    options, started = parser.parse_args(), time.monotonic()
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        urls = [] if options.embedded else [stack.enter_context(server()).url() for server in (Postgres, Redis)]
        hub = stack.enter_context(LiveHub(folder, *urls))
        hub.apply(MANIFEST, SENDERS_TOKEN=TOKEN)
        hub.start()
        rounds = measure(hub, options.executions)
    growths = [last / warm - 1 for warm, last in zip(rounds[WARM_ROUNDS - 1], rounds[-1], strict=True)]
    print(f"{'growth':>10}", *(f"{growth:>+11.1%}" for growth in growths), f"since round {WARM_ROUNDS}")
    print(f"Took {time.monotonic() - started:.0f} s.")
    if max(growths) > MOST_GROWTH:
        sys.exit(f"Memory is not flat: it grew by more than {MOST_GROWTH:.0%}.")


if __name__ == "__main__":
    main()
