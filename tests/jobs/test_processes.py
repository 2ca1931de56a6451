"""What becomes of the processes that a command starts."""

import subprocess
import sys
import threading

import psutil
import pytest

from tests.support.servers import is_gone, wait_for
from triggerhub.jobs import CommandJob, process
from triggerhub.runtime.attempt import Attempt

# `timeout` moves to a process group of its own.
WRAPPED = "timeout 600 sh -c 'echo $$; touch began; exec sleep 600'"
WORKER = """
import sys, threading
from triggerhub.jobs import CommandJob
from triggerhub.jobs.log import Log
from triggerhub.jobs.run import Context
from triggerhub.values.masking import Masker

context = Context("id", 1, {}, {}, Log(Masker([])), threading.Event(), None, {"PATH": "/bin:/usr/bin"}, 0)
CommandJob(shell=sys.argv[1], cwd=sys.argv[2]).run(context)
"""
# A reaper runs a moment before it is told of the sessions. The worker holds the lock until it has told it.
REPORTING = """
import pathlib, sys, threading, time
from triggerhub.jobs.reaper import reaper

def report():
    while True:
        with reaper._lock:
            if reaper._live:
                pathlib.Path(sys.argv[2], f"told-{reaper._child.pid}").touch()
        time.sleep(0.01)

threading.Thread(target=report, daemon=True).start()
"""


def define(hub, **job):
    hub.apply({"jobs": {"job": {"kind": "command", **job}}})


def test_a_timeout_ends_the_whole_session_and_a_trigger_may_narrow_it(hub):
    define(hub, shell="trap '' TERM; sleep 600 & echo $!; wait", limits={"timeout_ms": 60_000})
    hub.apply({"triggers": {"t": {"type": "manual", "job": "job", "limits": {"timeout_ms": 500}}}})
    hub.fire("t")
    hub.work()
    (execution,) = hub.executions()
    assert (execution.status, execution.details["error"]) == ("failed", "Timed out after 500ms.")
    wait_for(lambda: is_gone(int(execution.log())))


def test_a_stop_ends_the_whole_session(hub):
    define(hub, shell=f"{WRAPPED}; echo next")
    hub.run("job")
    attempt = Attempt(*hub.claim(), hub.clock.now())
    threading.Thread(target=lambda: wait_for(attempt.log.text) and attempt.stop.set()).start()
    result = attempt.run()
    assert result.outcome.status == "stopped"
    assert is_gone(int(result.log.split()[0]))


def test_a_background_child_does_not_keep_the_execution_running(hub):
    define(hub, shell="(until [ -e enough ]; do echo more; sleep 0.01; done) & echo own", limits={"timeout_ms": 20_000})
    execution = hub.perform("job")
    (hub.folder / "enough").touch()
    assert (execution.status, "own" in execution.log()) == ("success", True)


def test_a_start_that_hangs_does_not_keep_others_from_starting(hub):
    define(hub, command=["true"])
    with process._starting:
        assert hub.perform("job").status == "success"


@pytest.mark.parametrize("ending", ["exit 1", "kill -9 $$", 'echo "[]" > "$TRIGGERHUB_OUTPUT"'])
def test_a_failed_attempt_leaves_no_process_behind(hub, ending):
    define(hub, shell=f"sleep 600 & echo $!; {WRAPPED} & until [ -e began ]; do sleep 0.01; done; {ending}")
    execution = hub.perform("job")
    assert (execution.status, [is_gone(int(pid)) for pid in execution.log().split()]) == ("failed", [True, True])


def test_a_library_that_exits_fails_the_attempt(hub, monkeypatch):
    monkeypatch.setattr(CommandJob, "run", lambda *_: sys.exit(2))
    define(hub, command=["true"])
    assert hub.perform("job").details["error"] == "SystemExit: 2"


def test_a_child_of_a_failed_attempt_may_clean_up_first(hub):
    child = "trap 'sleep 0.2; echo cleaned; exit' TERM; touch began; while :; do sleep 0.05; done"
    define(hub, shell=f"({child}) & until [ -e began ]; do sleep 0.01; done; exit 1")
    assert "cleaned" in hub.perform("job").log()


def test_a_helper_outlives_a_success_and_its_worker_and_may_print(tmp_path):
    helper = "for _ in $(seq 600); do [ -e go ] && break; sleep 0.1; done; seq 100000 && touch finished"
    subprocess.run([sys.executable, "-c", WORKER, f"nohup sh -c '{helper}' &", tmp_path], check=True)
    (tmp_path / "go").touch()
    wait_for((tmp_path / "finished").exists)


@pytest.mark.parametrize("reaper_killed", [False, True])
def test_a_killed_worker_takes_the_whole_session_with_it(tmp_path, reaper_killed):
    def reapers():
        return {child for child in psutil.Process(worker.pid).children() if "awk" in child.name()}

    command = [sys.executable, "-c", REPORTING + WORKER, f"{WRAPPED} > pid; echo next", tmp_path]
    with subprocess.Popen(command) as worker:
        try:
            wait_for((tmp_path / "began").exists)
            (first,) = wait_for(reapers)
            if reaper_killed:
                first.kill()
                (first,) = wait_for(lambda: reapers() - {first})
            wait_for((tmp_path / f"told-{first.pid}").exists)
        finally:
            worker.kill()
    wait_for(lambda: is_gone(int((tmp_path / "pid").read_text())))
