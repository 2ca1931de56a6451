"""Deadlines that can be timed only while nothing else is wrong."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.faults.faults import full_disk
from tests.faults.records import query
from tests.faults.senders import post
from tests.faults.workload import Event

CALLERS = 100
LATEST_SLOT = """
SELECT max(extract(epoch FROM created_at - CAST(details ->> 'slot' AS timestamptz))), count(*)
FROM triggerhub_decision WHERE trigger_name = 'every-slot' AND created_at > to_timestamp({})
"""


def slowest_takeover(cluster):
    """How late a slot is decided, at worst, while each beat in turn is frozen, and then one is killed."""
    first, second = (service for service in cluster.services if service.role == "beat")
    since = time.time()
    for strike in (lambda: first.freeze(3), lambda: second.freeze(3), lambda: first.end(signal.SIGKILL)):
        strike()
        time.sleep(3.2)
    ((seconds, slots),) = query(cluster.hub, LATEST_SLOT.format(since))
    return float(seconds) if slots else time.time() - since


def slowest_refusal(cluster):
    """How long the last of a crowd waits for its 503 while nothing can be stored; for ever, if one gets none."""

    def timed(index):
        started = time.monotonic()
        status = post(cluster.ports[0], Event("quick", f"refused{index}"), timeout=30)
        return time.monotonic() - started if status == 503 else float("inf")

    with _outage(cluster), ThreadPoolExecutor(CALLERS) as callers:
        return max(callers.map(timed, range(CALLERS)))


@contextmanager
def _outage(cluster):
    if cluster.postgres:
        cluster.postgres.stop()
        yield
        cluster.postgres.start()
    else:
        with full_disk(cluster.services[0].process.pid):
            yield
