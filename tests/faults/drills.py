"""Deadlines that can be timed only while nothing else is wrong."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg

from tests.faults.faults import full_disk
from tests.faults.records import query
from tests.faults.senders import post
from tests.faults.workload import Event
from tests.support.servers import wait_for

CALLERS = 100
LATEST_SLOT = """
SELECT max(extract(epoch FROM created_at - slot)), count(*)
FROM triggerhub_decision WHERE trigger_name = 'every-slot' AND created_at > to_timestamp({})
"""


def freeze_holding_locks(hub, beat, other):
    """At the worst moment: it is kept waiting for a job's lock, frozen, and then given the lock."""
    with psycopg.connect(hub.env["TRIGGERHUB_DATABASE_URL"]) as holder:
        holder.execute("SELECT FROM triggerhub_job ORDER BY id FOR UPDATE")
        other.send_signal(signal.SIGSTOP)
        waiting = "SELECT application_name FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
        wait_for(lambda: (f"triggerhub {beat.pid}",) in query(hub, waiting), every=0.02)
        beat.send_signal(signal.SIGSTOP)
    other.send_signal(signal.SIGCONT)


def slowest_takeover(cluster):
    """How late a slot is decided, at worst, while one beat is frozen and then while the other is dead."""
    first, second = (service for service in cluster.services if service.role == "beat")
    since = time.time()
    freeze_holding_locks(cluster.hub, first.process, second.process)
    time.sleep(4)
    first.process.send_signal(signal.SIGCONT)
    second.end(signal.SIGKILL)
    time.sleep(3)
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
