"""Workers that die, freeze or keep another time."""

import signal
import sys
import time
from datetime import datetime

import psutil
import pytest

from tests.production.scenes import (
    GATED,
    QUICK,
    TICKING,
    begin,
    ever_uncertain,
    look,
    open_gate,
    outlast_a_lease,
    slots,
    starts,
    wait_for_slots,
)
from tests.support.servers import PATIENCE, is_gone, wait_for

pytestmark = pytest.mark.standalone
SKEWED = """
import datetime, time, time_machine, triggerhub.cli
time_machine.travel(time.time() + {}).start()
print(datetime.datetime.now(datetime.UTC), flush=True)
triggerhub.cli.main()
"""


def test_a_dead_workers_commands_end_and_its_runs_say_that_their_fate_is_unknown(either):
    hub = either
    family = GATED | {"shell": f"sleep 600 & {GATED['shell']}"}
    hub.apply({"jobs": {"once": family, "again": GATED | {"idempotent": True}}})
    worker = hub.start()
    once, again = begin(hub, "once"), begin(hub, "again")
    commands = [process.pid for process in psutil.Process(worker.pid).children(recursive=True)]
    assert len(commands) >= 3

    worker.kill()
    wait_for(lambda: all(map(is_gone, commands)))
    open_gate(hub)
    hub.launch("worker") if hub.separate else hub.start()

    lost = hub.ended(once)
    assert (lost["status"], lost["dead_letter"], len(starts(hub, once))) == ("uncertain", True, 1)
    assert hub.ended(again)["outputs"] == {"attempt": 2}
    hub.command("verify")


def test_a_frozen_worker_that_wakes_settles_what_is_open_and_overwrites_nothing(separate):
    hub = separate
    hub.apply({"jobs": {"once": GATED, "again": GATED | {"idempotent": True}}})
    frozen = hub.start()
    once, again = begin(hub, "once"), begin(hub, "again")
    frozen.send_signal(signal.SIGSTOP)
    open_gate(hub, attempt=1)
    hub.launch("worker")
    wait_for(lambda: len(starts(hub, again)) == 2 and look(hub, once)["status"] == "uncertain")

    frozen.send_signal(signal.SIGCONT)
    wait_for(lambda: look(hub, once)["status"] == "success")
    frozen.terminate()
    assert frozen.wait(PATIENCE) == 0  # So it has handed in all that it had.

    assert not look(hub, once)["dead_letter"]
    assert (look(hub, again)["status"], look(hub, again)["outputs"]) == ("running", {})
    open_gate(hub)
    assert hub.ended(again)["outputs"] == {"attempt": 2}
    hub.command("verify")


def launch_skewed(hub, seconds, *command):
    process = hub.launch(*command, program=[sys.executable, "-P", "-c", SKEWED.format(seconds)])
    its_time = datetime.fromisoformat(process.log.read_text().splitlines()[0]).timestamp()
    assert (its_time - time.time()) / seconds > 0.25


def test_clocks_that_differ_by_a_minute_do_no_harm(separate):
    hub = separate
    hub.apply({"jobs": {"quick": QUICK, "long": GATED | {"limits": {"timeout_ms": 55_000}}}, "triggers": TICKING})
    launch_skewed(hub, -60, "web", "--port", hub.port)
    launch_skewed(hub, +60, "beat")
    launch_skewed(hub, -60, "beat")
    launch_skewed(hub, -60, "worker")

    long = begin(hub, "long")
    outlast_a_lease()
    open_gate(hub)
    assert hub.ended(long)["status"] == "success"
    assert not ever_uncertain(hub)
    wait_for_slots(hub)
    times = [datetime.fromisoformat(slot.removeprefix("slot:")).timestamp() for slot in slots(hub)]
    assert [round(at - times[0]) for at in times] == list(range(len(times)))
    assert time.time() - 40 < times[-1] <= time.time()
