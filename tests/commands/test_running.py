"""End to end, on real processes."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.servers import LOOPBACK, PATIENCE, free_port, wait_for

MANIFEST = """
    jobs:
      tick: {kind: command, command: [echo, "{{ at }}"], parameters: {at: {}}}
      fail: {kind: command, command: ["false"]}
      slow: {kind: command, shell: "echo begun; sleep 600"}
      meet: &meet
        kind: command
        shell: touch "$TRIGGERHUB_ARG_N.$$"; until [ "$(ls "$TRIGGERHUB_ARG_N".* | wc -l)" = 2 ]; do sleep 0.01; done
        parameters: {n: {type: integer}}
      greet: *meet
      joined: {kind: command, command: ["true"], parameters: {n: {type: integer}}}
    triggers:
      often: {type: interval, job: tick, every: 1s, map: {at: $.scheduled_time}}
      failing: {type: interval, job: fail, every: 1s, cooldown_seconds: 1}
      both: {type: upstream, job: joined, mode: and, key: n, map: {n: $.arguments.n}, upstreams: [meet, greet]}
"""


def test_schedules_fire_real_jobs_and_a_running_one_is_read_and_stopped(live):
    live.apply(MANIFEST)
    live.start()
    (tick, *_) = wait_for(lambda: live.executions(trigger="often", status="success"))
    assert live.api.get(f"executions/{tick['id']}/log").text == f"{tick['arguments']['at']}\n"
    wait_for(lambda: live.api.get("triggers/monitoring/failing").json()["consecutive_failures"] >= 2)

    slow = live.api.post("jobs/slow/run").json()["execution_id"]
    wait_for(lambda: live.api.get(f"executions/{slow}/log").text == "begun\n")
    live.api.post(f"executions/{slow}/stop")
    assert live.ended(slow)["status"] == "stopped"

    assert "A scheduler is running" in live.command("run", "often", "--max-runs", "1", check=False).stderr
    assert live.json("fire", "often", "--wait")["status"] in ("queued", "held")
    assert set(live.stop()) == {0}
    assert live.json("verify")["ok"]
    assert not any("Traceback" in process.log.read_text() for process in live.processes)


def test_two_upstreams_that_end_at_the_same_instant_fire_once(live):
    live.apply(MANIFEST)
    live.start()
    if live.separate:
        live.launch("worker")
    api, pair = live.api, ["meet", "greet"]

    def run(job, n):
        return api.post(f"jobs/{job}/run", json={"arguments": {"n": n}}).status_code

    with ThreadPoolExecutor() as pool:
        for n in range(10):  # Each pair waits for one another, and then both end.
            assert list(pool.map(run, pair, [n, n])) == [202, 202]
    wait_for(lambda: [len(live.executions(job=job, status="success")) for job in pair] == [10, 10])
    assert sorted(execution["arguments"]["n"] for execution in live.executions(job="joined")) == list(range(10))


def test_an_open_join_survives_a_kill(live):
    live.apply(MANIFEST.replace("shell: touch", "shell: exit; touch"))
    live.start()
    live.ended(live.api.post("jobs/meet/run", json={"arguments": {"n": 1}}).json()["execution_id"])
    live.stop(signal.SIGKILL)
    live.start()
    live.api.post("jobs/greet/run", json={"arguments": {"n": 1}})
    wait_for(lambda: live.executions(job="joined", status="success"))


def test_a_changed_file_is_validated(live):
    (live.folder / "orders.csv").write_text("id\n1\n2\n")
    live.apply(
        """
        sources: {orders: {path: orders.csv}}
        jobs: {validate: {kind: validation, source: orders, checks: [{unique: id}]}}
        triggers: {t: {type: data_change, job: validate, every: 1s}}
        """
    )
    live.start()
    wait_for(lambda: live.api.get("triggers/monitoring/t").json()["details"]["baseline"])
    (live.folder / "orders.csv").write_text("id\n1\n2\n2\n")
    (failed,) = wait_for(lambda: live.executions(status="failed"))
    assert failed["details"]["validation"]["results"][0]["kind"] == "unique"


def test_housekeeping_archives_a_ledger_that_fills(live):
    live.env["TRIGGERHUB_LEDGER_MAX_BYTES"] = "65536"
    live.apply({"jobs": {"job": {"kind": "command", "command": ["true"], "parameters": {"note": {}}}}})
    live.start()
    wait_for(lambda: live.api.post("jobs/job/run", json={"arguments": {"note": "x" * 5000}}).status_code == 503)
    wait_for(lambda: list(live.folder.glob("home/archives/*.sqlite3")))
    wait_for(lambda: live.api.post("jobs/job/run", json={"arguments": {"note": ""}}).status_code == 202)
    assert live.json("verify")["ok"]


@pytest.mark.standalone
def test_the_first_start_prints_a_password_and_a_second_serve_gets_a_sentence(embedded):
    del embedded.env["TRIGGERHUB_ADMIN_PASSWORD"]
    assert "Sign in as admin, password: " in embedded.start().log.read_text()
    same_home = embedded.command("serve", "--port", free_port(), check=False)
    same_port = embedded.command("serve", "--port", embedded.port, check=False, TRIGGERHUB_HOME="other")
    assert "Another `triggerhub serve` is running" in same_home.stderr
    assert f"Port {embedded.port} on 127.0.0.1 is in use" in same_port.stderr
    assert embedded.stop(signal.SIGINT) == [0]
    assert "password" not in embedded.start().log.read_text()


@pytest.mark.standalone
def test_serve_stops_after_its_events_and_writes_their_traces(embedded):
    hook = {"type": "webhook", "job": "job", "auth": "none", "cooldown_seconds": 0}
    manifest = embedded.write(
        {"jobs": {"job": {"kind": "command", "command": ["sleep", "0.2"]}}, "triggers": {"hook": hook}}
    )
    serve = embedded.start(manifest, "--max-events", "2", "--trace-dir", "traces")
    for _ in range(2):
        httpx.post(f"{embedded.url}/api/v1/triggers/webhook/hook", **LOOPBACK).raise_for_status()
    assert serve.wait(PATIENCE) == 0
    traces = [json.loads(path.read_text())["traces"][0] for path in embedded.folder.glob("traces/*.json")]
    assert [trace["execution"]["status"] for trace in traces] == ["success"] * 2
