"""Tasks that no worker takes, finishes or gives up."""

import os
import signal

import psutil
import pytest

from tests.support.servers import wait_for

pytestmark = pytest.mark.django_db(transaction=True)


def why(hub):
    return hub.api.get("triggers/monitoring/t").json()["why"]


def started(shop, **job):
    execution = shop.send("slow", **job)
    return execution, int(wait_for(shop.ran)[0])


@pytest.mark.parametrize("seen", [True, False], ids=["after a look", "before any look"])
def test_a_worker_that_is_killed_makes_the_run_uncertain_within_a_minute(shop, seen):
    shop.start("prefork", *[] if seen else ["--without-gossip", "--without-heartbeat"])
    execution, _ = started(shop, retry={"attempts": 3})
    if seen:
        assert shop.let_pass(execution, 40).status == "waiting"
        shop.send("price")  # The queue is not empty, so that alone says nothing.
    shop.kill()
    assert shop.let_pass(execution, 50).status == "uncertain"
    assert "no end was reported" in execution.details["error"]


def test_a_pool_process_that_is_killed_makes_the_run_uncertain(shop):
    shop.start()
    execution, pid = started(shop)
    os.kill(pid, signal.SIGKILL)
    assert shop.ended(execution).status == "uncertain"


def test_a_queue_that_nobody_serves_shows_in_why_and_its_task_is_not_lost(shop, hub):
    shop.start()
    shop.kill()
    execution = shop.let_pass(shop.send("price"), 40)
    assert f"waited for a Celery worker to serve the queue '{shop.queue}'" in why(hub)
    shop.start()
    assert shop.ended(execution).status == "success"


def test_a_task_that_waits_for_its_own_retry_is_not_lost(shop):
    shop.start()
    execution = shop.send("third_time", 600)
    wait_for(shop.ran)
    assert shop.let_pass(execution, 40).status == "waiting"


def test_a_timeout_ends_the_task_before_the_retry_and_so_does_a_stop(shop, hub):
    shop.start("prefork", "-c", "2")
    execution, first = started(shop, limits={"timeout_ms": 60_000}, retry={"attempts": 2})
    hub.jump("1m")
    shop.let_pass(execution, 10)
    assert (execution.status, execution.details["error"]) == ("queued", "Timed out after 1m.")
    wait_for(lambda: not psutil.pid_exists(first))
    shop.let_pass(execution, 10)
    second = int(wait_for(lambda: shop.ran()[1:])[0])
    hub.api.post(f"executions/{execution.id}/stop")
    assert shop.let_pass(execution, 10).status == "stopped"
    wait_for(lambda: not psutil.pid_exists(second))


@pytest.mark.parametrize("pool", ["solo", "threads"])
def test_a_task_that_its_pool_cannot_end_is_not_retried_and_its_late_result_counts(shop, hub, pool):
    shop.start(pool)
    execution, _ = started(shop, limits={"timeout_ms": 60_000}, retry={"attempts": 2})
    assert shop.let_pass(execution, 40).status == "waiting"  # A solo worker answers nothing meanwhile.
    assert (shop.let_pass(execution, 30).status, execution.attempts) == ("uncertain", 1)
    shop.release()
    wait_for(lambda: execution.refresh_from_db() or execution.status == "success")
