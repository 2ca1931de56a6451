import json
import os
import signal
import subprocess
import sys
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.rabbitmq import RabbitMq
from tests.support.servers import need, wait_for
from triggerhub.jobs.celery import fleet, survey


class Shop:
    """The user's side, and the job that sends to it."""

    def __init__(self, hub, broker):
        self.hub, self.broker, self.folder = hub, broker, hub.folder
        self.queue = f"shop-{uuid.uuid4()}"
        self.workers = []

    def start(self, pool="prefork", *options, **settings):
        log = self.folder / f"worker-{len(self.workers)}.log"
        settings = {"broker_url": self.broker, "task_default_queue": self.queue} | settings
        env = {"PYTHONPATH": str(Path(__file__).parent), "SHOP": json.dumps(settings), "C_FORCE_ROOT": "1"}
        python = os.environ.get("TEST_CELERY_PYTHON", sys.executable)  # To try another release of Celery.
        command = [python, "-m", "celery", "-A", "shop", "worker", "-P", pool, "-c", "1", "-l", "info", "-f", log]
        command += ["--without-mingle", "-n", f"{self.queue}@{len(self.workers)}", *options]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.workers.append(subprocess.Popen(command, cwd=self.folder, env=env, start_new_session=True, **quiet))
        wait_for(lambda: log.exists() and " ready." in log.read_text())

    def kill(self):
        for worker in self.workers:
            with suppress(ProcessLookupError):
                os.killpg(worker.pid, signal.SIGKILL)
            worker.wait()

    def define(self, task, **job):
        job = {"kind": "celery", "task": f"shop.{task}", "queue": self.queue, "broker": "{{ secrets.broker }}"} | job
        job["parameters"] = {"n": {"type": "integer", "default": 0}}
        triggers = {"t": {"type": "manual", "job": "job"}}
        self.hub.apply({"secrets": {"broker": {"value": self.broker}}, "jobs": {"job": job}, "triggers": triggers})

    def send(self, task, n=0, **job):
        self.define(task, **job)
        self.hub.fire("t", arguments={"n": n})
        self.hub.work()
        return self.hub.executions("job")[-1]

    def ended(self, execution):
        """The hub's clock stands still meanwhile, so no look can have found the end."""
        wait_for(lambda: execution.refresh_from_db() or execution.finished)
        return execution

    def let_pass(self, execution, seconds):
        """With a look every ten seconds."""
        for _ in range(seconds // 10):
            self.hub.advance("10s")
            self.hub.work()
        execution.refresh_from_db()
        return execution

    def ran(self):
        return (self.folder / "ran").read_text().split() if (self.folder / "ran").exists() else []

    def release(self):
        (self.folder / "go").touch()


@pytest.fixture(scope="session")
def rabbitmq():
    need(RabbitMq.program)
    with RabbitMq() as server:
        yield server


@pytest.fixture(params=["redis", "rabbitmq"])
def shop(request, hub, monkeypatch):
    monkeypatch.setattr(fleet, "FRESH_SECONDS", 0)  # The hub's clock runs ahead of the real one.
    monkeypatch.setattr(survey, "ANSWER_SECONDS", 0.5)
    shop = Shop(hub, request.getfixturevalue(request.param).url())
    yield shop
    shop.kill()
    fleet.stop_listening()
