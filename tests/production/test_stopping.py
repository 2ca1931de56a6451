"""Ctrl-C and SIGTERM, and Celery's own commands."""

import os
import signal

import psycopg
import pytest
from redis import Redis

from tests.faults.records import query
from tests.production.scenes import (
    CELERY,
    GATED,
    QUICK,
    TICKING,
    begin,
    look,
    open_gate,
    run,
    starts,
    wait_for_slots,
)
from tests.support.live import TRIGGERHUB
from tests.support.servers import PATIENCE, is_gone, need, wait_for

pytestmark = pytest.mark.standalone


def wait_until_stopping(process):
    wait_for(lambda: "for 1 running job" in process.log.read_text())


def only_execution(hub):
    (execution,) = hub.json("history")["results"]
    return execution


def test_ctrl_c_lets_a_job_finish(embedded):
    embedded.apply({"jobs": {"long": GATED}})
    serve = embedded.launch("serve", "--port", embedded.port, program=[need("setsid"), *TRIGGERHUB])
    begin(embedded, "long")
    os.killpg(serve.pid, signal.SIGINT)  # A terminal signals the whole group.
    wait_until_stopping(serve)
    open_gate(embedded)
    assert serve.wait(PATIENCE) == 0
    assert only_execution(embedded)["status"] == "success"
    assert "Traceback" not in serve.log.read_text()


@pytest.mark.parametrize(("grace", "signals"), [("1", 1), ("600", 2)], ids=["grace is up", "second signal"])
def test_a_job_that_does_not_finish_is_ended_and_says_why(embedded, grace, signals):
    embedded.env["TRIGGERHUB_SHUTDOWN_GRACE_SECONDS"] = grace
    embedded.apply({"jobs": {"long": GATED}})
    serve = embedded.start()
    (pid,) = starts(embedded, begin(embedded, "long"))
    for _ in range(signals):
        serve.terminate()
        wait_until_stopping(serve)
    assert serve.wait(PATIENCE) == 0
    execution = only_execution(embedded)
    assert (execution["status"], execution["dead_letter"]) == ("failed", True)
    assert "shut down" in execution["details"]["error"]
    assert is_gone(pid)


@pytest.mark.parametrize("program", [TRIGGERHUB, CELERY], ids=["triggerhub", "celery"])
def test_a_worker_told_to_stop_finishes_its_job_and_takes_no_other(separate, program):
    hub = separate
    hub.apply({"jobs": {"long": GATED}})
    hub.launch("web", "--port", hub.port)
    worker = hub.launch("worker", program=program, ready="")
    long = begin(hub, "long")
    worker.terminate()
    wait_until_stopping(worker)
    later = run(hub, "long")
    open_gate(hub)
    assert worker.wait(PATIENCE) == 0
    assert [look(hub, execution)["status"] for execution in (long, later)] == ["success", "queued"]
    assert query(hub, "SELECT id FROM triggerhub_process WHERE role = 'worker'") == []


def test_plain_celery_commands_run_the_hub(separate):
    hub = separate
    hub.apply({"jobs": {"quick": QUICK}, "triggers": TICKING})
    processes = [hub.launch(role, program=CELERY, ready="") for role in ("worker", "beat")]
    wait_for_slots(hub)
    assert hub.stop() == [0, 0]
    assert "Traceback" not in "".join(process.log.read_text() for process in processes)
    hub.command("verify")


@pytest.mark.parametrize("program", [TRIGGERHUB, CELERY], ids=["triggerhub", "celery"])
def test_a_beat_told_to_stop_amid_a_query_stops(separate, program):
    hub = separate
    hub.apply({"jobs": {"quick": QUICK}, "triggers": TICKING})
    with psycopg.connect(hub.env["TRIGGERHUB_DATABASE_URL"]) as holder:
        holder.execute("SELECT FROM triggerhub_job FOR UPDATE")
        beat = hub.launch("beat", program=program, ready="")
        wait_for(lambda: query(hub, "SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock'"))
        beat.terminate()
    assert beat.wait(PATIENCE) == 0
    assert query(hub, "SELECT id FROM triggerhub_process WHERE role = 'beat'") == []
    assert "Traceback" not in beat.log.read_text()


def test_the_users_own_celery_settings_are_not_taken_for_the_hubs(separate, redis):
    hub = separate
    hub.apply({"jobs": {"quick": QUICK}})
    hub.env |= {"CELERY_BROKER_URL": redis.url(1), "CELERY_RESULT_BACKEND": "no-such-backend://"}
    hub.launch("web", "--port", hub.port)
    run(hub, "quick")
    with Redis("127.0.0.1", redis.port) as ours:
        wait_for(lambda: ours.llen("triggerhub:default"))
        hub.launch("worker")
        wait_for(lambda: not ours.llen("triggerhub:default"))
