"""The database, the broker or a scheduler goes away, and nobody helps."""

import signal
import time

import pytest
from redis import Redis

from tests.faults.drills import freeze_holding_locks
from tests.faults.faults import full_disk, read_only
from tests.production.relay import Relay
from tests.production.scenes import (
    GATED,
    HOOKED,
    QUICK,
    TICKING,
    begin,
    deliver,
    ever_uncertain,
    look,
    open_gate,
    outlast_a_lease,
    probe,
    run,
    slots,
    starts,
    wait_for_slots,
)
from tests.support.live import LiveHub
from tests.support.servers import wait_for

pytestmark = pytest.mark.standalone
SCENE = {"jobs": {"quick": QUICK, "long": GATED | {"idempotent": True}}, "triggers": HOOKED["triggers"] | TICKING}


def assert_refused(response):
    assert (response.status_code, response.json()["reason"]) == (503, "unavailable")
    assert int(response.headers["Retry-After"]) > 0


def assert_unharmed(hub, token, long):
    wait_for(lambda: deliver(hub, token, "refused-before").status_code == 202)
    wait_for_slots(hub)
    assert look(hub, long)["status"] == "running"
    open_gate(hub)
    assert hub.ended(long)["status"] == "success"
    assert len(starts(hub, long)) == 1
    assert not ever_uncertain(hub)
    assert [process.poll() for process in hub.processes] == [None] * len(hub.processes)
    hub.command("verify")


def test_forty_seconds_without_postgresql_condemn_no_healthy_run(fragile, own_postgres):
    hub = fragile
    token = hub.apply(SCENE)["tokens"]["hook"]
    worker = hub.start()
    long = begin(hub, "long")

    own_postgres.stop()
    back_at = time.monotonic() + 40
    assert_refused(deliver(hub, token, "refused-before"))
    assert_refused(hub.api.post("jobs/quick/run", json={}))
    assert [probe(hub, path).status_code for path in ("healthz", "readyz")] == [200, 503]
    time.sleep(max(0, back_at - time.monotonic()))
    worker.send_signal(signal.SIGSTOP)  # The scheduler is back first, and finds the lease long run out.
    own_postgres.start()
    wait_for(lambda: "scheduler goes on" in hub.processes[1].log.read_text())
    worker.send_signal(signal.SIGCONT)
    wait_for(lambda: "heartbeat goes on" in hub.processes[0].log.read_text())

    assert_unharmed(hub, token, long)
    assert probe(hub, "readyz").status_code == 200
    assert len(slots(hub)) == len(set(slots(hub)))


def test_results_that_come_while_postgresql_is_read_only_are_stored_afterwards(fragile):
    hub = fragile
    token = hub.apply(SCENE | {"jobs": SCENE["jobs"] | {"short": GATED}})["tokens"]["hook"]
    hub.start()
    runs = [begin(hub, "short") for _ in range(10)]
    with read_only(hub):
        assert_refused(deliver(hub, token, "refused-before"))
        assert_refused(hub.api.post("triggers/tick/disable"))
        open_gate(hub)
        outlast_a_lease()
    wait_for(lambda: deliver(hub, token, "refused-before").status_code == 202)
    assert [hub.ended(execution)["outputs"] for execution in runs] == [{"attempt": 1}] * 10
    assert not ever_uncertain(hub)
    hub.command("verify")


def test_a_full_disk_refuses_events_and_condemns_no_healthy_run(embedded):
    token = embedded.apply(SCENE)["tokens"]["hook"]
    serve = embedded.start()
    long = begin(embedded, "long")
    with full_disk(serve.pid):
        assert_refused(deliver(embedded, token, "refused-before"))
        outlast_a_lease()
    assert_unharmed(embedded, token, long)


def test_a_commit_whose_answer_is_lost_neither_loses_nor_repeats_a_run(tmp_path, postgres, redis):
    with Relay(postgres.port) as relay:
        url = postgres.new_database().replace(f":{postgres.port}/", f":{relay.port}/")
        with LiveHub(tmp_path, url, redis.url()) as hub:
            token = hub.apply(HOOKED | {"jobs": {"quick": GATED}})["tokens"]["hook"]
            open_gate(hub)
            hub.start()
            admission, claim, result = b"INTO triggerhub_consumedid", b'"status":"running"', b'"status":"success"'
            relay.doomed = {admission, claim, result}

            assert_refused(deliver(hub, token, "one"))
            again = wait_for(lambda: (answer := deliver(hub, token, "one")).status_code != 503 and answer.json())
            assert again["reason"] == "replay"
            assert hub.ended(again["execution_id"])["status"] == "success"
            assert hub.stop() == [0, 0, 0]
            assert not relay.doomed
            assert len(starts(hub, again["execution_id"])) == 1
            hub.command("verify")


def test_work_goes_on_while_redis_is_frozen_and_while_it_is_down(separate, redis):
    separate.apply(SCENE)
    worker = separate.start()
    for fault in (lambda: redis.process.send_signal(signal.SIGSTOP), redis.stop):
        fault()
        assert separate.ended(run(separate, "quick"))["status"] == "success"
        wait_for_slots(separate, more=2)
    redis.start()
    with Redis(port=redis.port) as client:
        wait_for(lambda: any(entry["cmd"] == "brpop" for entry in client.client_list()), every=0.2)
    assert worker.poll() is None


def test_a_surviving_beat_carries_on_and_no_slot_runs_twice(separate):
    separate.apply(SCENE)
    separate.start()
    first, second = separate.processes[1], separate.launch("beat")
    wait_for_slots(separate, more=2)
    freeze_holding_locks(separate, first, second)
    wait_for_slots(separate, more=2)
    first.send_signal(signal.SIGCONT)
    second.kill()
    wait_for_slots(separate, more=2)
    assert len(slots(separate)) == len(set(slots(separate)))
