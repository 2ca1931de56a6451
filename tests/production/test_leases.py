"""How long a lease lasts when the schedulers come and go, on a clock that the test moves."""

import socket
import subprocess

from django.db import connection

from tests.production.scenes import QUICK
from triggerhub.engine.timers.scheduler import Scheduler


def claimed_execution(hub, worker="tester"):
    hub.apply({"jobs": {"quick": QUICK}})
    hub.advance("1m")
    hub.run("quick")
    return hub.claim(worker=worker)[0]


def watch(hub, execution, seconds):
    for _ in range(seconds):
        hub.advance("1s")
    execution.refresh_from_db()
    return execution.status


def test_one_short_outage_after_another_cannot_put_off_the_verdict(hub):
    execution = claimed_execution(hub)
    statuses = []
    for _ in range(3):
        statuses.append(watch(hub, execution, seconds=6))
        hub.jump("4s")
    assert statuses == ["running", "running", "uncertain"]


def test_a_scheduler_that_takes_over_goes_on_counting(hub):
    execution = claimed_execution(hub)
    assert watch(hub, execution, seconds=13) == "running"
    hub.scheduler = Scheduler()
    assert watch(hub, execution, seconds=3) == "uncertain"


def test_a_long_outage_leaves_the_worker_time_to_come_back(hub):
    execution = claimed_execution(hub)
    hub.jump("1h")
    assert watch(hub, execution, seconds=9) == "running"
    assert watch(hub, execution, seconds=2) == "uncertain"


def test_on_sqlite_nobody_waits_for_a_worker_whose_process_is_gone(hub):
    with subprocess.Popen(["true"]) as gone:
        pass
    execution = claimed_execution(hub, worker=f"worker@{socket.gethostname()}:{gone.pid}")
    hub.jump("1m")
    assert watch(hub, execution, seconds=1) == ("uncertain" if connection.vendor == "sqlite" else "running")
