"""How the hub hears of a task's end, on real brokers and workers."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from celery import Celery
from kombu import Connection
from redis import Redis

from tests.support.servers import wait_for
from triggerhub.jobs.celery import fleet
from triggerhub.runtime.attempt import Attempt
from triggerhub.values.errors import Invalid

pytestmark = pytest.mark.django_db(transaction=True)
on_redis, on_rabbitmq = (pytest.mark.parametrize("shop", [name], indirect=True) for name in ("redis", "rabbitmq"))


def test_with_no_backend_each_kind_of_end_is_heard_without_a_look(shop, hub, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", "redis://127.0.0.1:1")  # Left over from another project.
    shop.start(task_create_missing_queues=False, task_routes={"*": {"queue": shop.queue}})
    shop.define("price")
    after = {"type": "upstream", "job": "next", "upstreams": ["job"]}
    hub.apply({"jobs": {"next": {"kind": "command", "command": ["true"]}}, "triggers": {"after": after}})

    priced = shop.ended(shop.send("price", 3, retry={"attempts": 3}, backend="django-db"))
    assert (priced.status, priced.outputs) == ("success", {"total": "3.30", "day": "2027-03-01"})
    assert (shop.ran(), len(hub.executions("next"))) == (["3"], 1)

    failed = shop.ended(shop.send("broken", 7, backend="rpc://"))
    assert failed.details["error"] == "The task failed: ValueError('no order 7 at ***')"
    assert failed.log().startswith(f"Sent shop.broken to queue {shop.queue} as {failed.details['task_id']}\nTraceback")
    assert shop.broker not in failed.log()

    assert "not registered" in shop.ended(shop.send("missing")).details["error"]

    retried = shop.ended(shop.send("third_time"))
    assert (retried.outputs, retried.attempts) == ({"result": 2}, 1)

    unkept = shop.ended(shop.send("unserializable", retry={"attempts": 3}))
    assert (unkept.status, unkept.attempts, "not kept as outputs" in unkept.log()) == ("success", 1, True)


def test_a_burst_shares_one_listener_and_each_end_finds_its_execution(shop, hub):
    shop.start()
    shop.define("slow")
    shop.release()
    for n in range(60):
        hub.run("job", n=n)
    attempts = [Attempt(execution, hub.clock.now()) for execution in hub.claim()]
    with ThreadPoolExecutor(16) as threads:
        list(threads.map(Attempt.run, attempts))  # No result is handed in, as when the hub's worker is slow.
    assert [shop.ended(execution).outputs["result"] for execution in hub.executions()] == list(range(60))
    assert [thread.name for thread in threading.enumerate()].count("celery listener") == 1


@on_redis
def test_a_task_gets_its_callers_traceparent(shop, hub):
    traceparent = f"00-{'a' * 32}-{'b' * 16}-01"
    shop.start()
    shop.define("headers")
    hub.api.post("jobs/job/run", headers={"traceparent": traceparent})
    hub.work()
    assert shop.ended(*hub.executions()).outputs == {"result": traceparent}


@on_redis
def test_without_events_a_cause_is_read_from_the_backend_and_ignore_result_holds(shop):
    shop.start("prefork", "--without-gossip", "--without-heartbeat", result_backend=shop.broker)
    assert "ValueError('no order 7" in shop.ended(shop.send("broken", 7)).details["error"]
    ignored = shop.ended(shop.send("headers"))
    shop.ended(shop.send("price"))  # By now the one before it would have been stored.
    assert not Redis.from_url(shop.broker).exists(f"celery-task-meta-{ignored.details['task_id']}")
    assert "not registered" in shop.let_pass(shop.send("missing"), 40).details["error"]


def test_an_end_that_arrives_while_the_hub_is_down_counts_even_after_the_timeout(shop, hub):
    shop.start()
    execution = shop.send("slow", 5, limits={"timeout_ms": 60_000}, retry={"attempts": 3})
    wait_for(shop.ran)
    fleet.stop_listening()
    shop.release()
    wait_for(lambda: "succeeded" in (shop.folder / "worker-0.log").read_text())
    hub.jump("3d")
    shop.let_pass(execution, 10)
    assert (execution.status, execution.outputs, execution.attempts) == ("success", {"result": 5}, 1)


@on_rabbitmq
@pytest.mark.parametrize("settings", [{"task_queue_max_priority": 9}, {"task_default_queue_type": "quorum"}])
def test_a_queue_is_left_as_its_workers_declare_it(shop, settings):
    assert f"has no queue '{shop.queue}'" in shop.send("price").details["error"]
    shop.start(**settings, broker_transport_options={"confirm_publish": True})
    assert shop.ended(shop.send("price", priority=5)).status == "success"


@on_rabbitmq
def test_a_task_that_the_broker_refuses_fails(shop):
    with Connection(shop.broker) as connection:
        full = {"x-max-length": 0, "x-overflow": "reject-publish"}
        connection.default_channel.queue_declare(shop.queue, auto_delete=False, arguments=full)
    assert "The broker refused the task" in shop.send("price").details["error"]


@on_redis
def test_the_users_unacknowledged_tasks_are_left_alone(shop):
    client = Redis.from_url(shop.broker)
    client.zadd("unacked_index", {"theirs": time.time() - 7200})
    shop.let_pass(shop.send("price"), 10)
    assert client.zcard("unacked_index") == 1


@on_redis
def test_transport_options_and_sending_only(shop):
    options = {"global_keyprefix": "shop:"}
    shop.start(broker_transport_options=options)
    assert shop.send("price", 1, backend=False, transport_options=options).status == "success"
    running = shop.send("slow", transport_options=options)
    wait_for(lambda: len(shop.ran()) == 2)
    assert shop.let_pass(running, 10).resume["$worker"]
    shop.release()
    assert shop.ended(running).status == "success"


@on_redis
def test_the_hub_goes_on_after_its_broker_was_away(shop, redis):
    waiting = shop.send("price")
    redis.stop()
    assert "reachable again" in shop.let_pass(waiting, 10).waiting_for
    assert "Cannot reach the Celery broker" in shop.send("price").details["error"]
    redis.start()
    shop.start()
    assert shop.ended(shop.send("price", 2)).outputs["total"] == "2.20"


@on_redis
def test_a_task_that_ends_while_its_broker_is_away_keeps_its_result(shop, redis):
    shop.start()
    running = shop.send("slow", 7)
    wait_for(shop.ran)
    redis.stop()
    shop.release()
    time.sleep(3)  # Longer than Celery keeps trying by default.
    redis.start()
    assert (shop.ended(running).status, running.outputs) == ("success", {"result": 7})


@on_redis
def test_a_task_whose_callback_cannot_be_sent_has_succeeded_and_is_not_retried(shop):
    shop.start()
    execution = shop.ended(shop.send("unreported", retry={"attempts": 3}))
    assert (execution.status, shop.ran()) == ("success", ["0"])
    assert "its result is not kept as outputs: OperationalError" in execution.log()


@on_redis
def test_a_task_that_was_sent_before_the_upgrade_is_read_from_its_backend(shop, hub):
    execution = shop.send("price")
    task_id = execution.log().split()[-1]
    type(execution).objects.update(resume={"task_id": task_id})
    with Celery(backend=shop.broker, set_as_current=False, fixups=[]) as app:
        app.backend.mark_as_done(task_id, {"sum": 3})
    assert shop.let_pass(execution, 10).outputs == {"sum": 3}


@pytest.mark.parametrize("broker", ["memory://", "django-db", "rpc://", "localhost:6379"])
def test_what_is_no_broker_is_refused_on_saving(hub, broker):
    with pytest.raises(Invalid, match="broker"):
        hub.apply({"jobs": {"job": {"kind": "celery", "task": "a.b", "broker": broker}}})
