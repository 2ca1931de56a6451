import subprocess
import sys

import pytest
from celery import Celery

from tests.support.servers import free_port, wait_for

APPLICATION = """
from celery import Celery

app = Celery(broker={url!r}, backend={url!r})


@app.task(name="shop.add")
def add(a, b):
    return {{"sum": a + b}}
"""


@pytest.fixture
def application(redis, tmp_path):
    """Somebody's own Celery application, with its worker."""
    (tmp_path / "shop.py").write_text(APPLICATION.format(url=redis.url()))
    command = [
        sys.executable,
        "-m",
        "celery",
        "-A",
        "shop",
        "worker",
        "--pool",
        "solo",
        "--without-mingle",
        "-Q",
        "sums",
    ]
    worker = subprocess.Popen(command, cwd=tmp_path, env={}, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    yield redis.url()
    worker.kill()
    worker.wait()


def define(hub, broker, **job):
    parameters = {"a": {"type": "integer"}, "b": {"type": "integer", "default": 2}}
    task = {
        "kind": "celery",
        "task": "shop.add",
        "queue": "sums",
        "broker": "{{ secrets.broker }}",
        "parameters": parameters,
    }
    hub.apply({"secrets": {"broker": {"value": broker}}, "jobs": {"job": task | job}})


def follow(hub, execution):
    def ended():
        hub.advance("1s")
        hub.work()
        execution.refresh_from_db()
        return execution.finished

    wait_for(ended, seconds=60)
    return execution


def test_a_task_is_followed_to_its_result_or_its_error(hub, application, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", "redis://127.0.0.1:1")  # Left over from another project.
    define(hub, application)
    assert follow(hub, hub.perform("job", a=1)).outputs == {"sum": 3}
    define(hub, application, args=["{{ a }}", "text"])
    failed = follow(hub, hub.perform("job", a=1))
    assert (failed.status, "TypeError" in failed.details["error"], "Traceback" in failed.log()) == (
        "failed",
        True,
        True,
    )


def test_a_result_that_came_during_downtime_counts(hub, redis):
    define(hub, redis.url())
    execution = hub.perform("job", a=1)
    with Celery(backend=redis.url(), set_as_current=False, fixups=[]) as app:
        app.backend.mark_as_done(execution.resume["task_id"], {"sum": 3})
    hub.jump("3d")
    hub.work()
    execution.refresh_from_db()
    assert (execution.status, execution.outputs) == ("success", {"sum": 3})


def test_a_task_that_nobody_takes_can_be_stopped(hub, redis):
    define(hub, redis.url())
    execution = hub.perform("job", a=1)
    hub.api.post(f"executions/{execution.id}/stop")
    assert follow(hub, execution).status == "stopped"


def test_a_broker_that_is_down_is_a_failure_with_the_cause(hub):
    define(hub, f"redis://127.0.0.1:{free_port()}")
    assert "Cannot reach the Celery application" in hub.perform("job", a=1).details["error"]
