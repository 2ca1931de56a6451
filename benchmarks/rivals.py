"""The peers, from an environment of their own, on the same PostgreSQL and Redis."""

import json
import os
import signal
import subprocess
import venv
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from redis import Redis

from benchmarks import load
from benchmarks.bench import Service
from tests.support.servers import free_port, listening, wait_for

SOURCES = Path(__file__).parent / "peers"
ENVIRONMENT = Path(__file__).parent / ".peers/services"
CELERY = ["celery", "-A", "drf_celery", "--quiet"]
# On two cores, 2, 4 or 8 processes and 8 threads all came within 3% of one another.
WORKER = [*CELERY, "worker", "--concurrency", "4", "--without-gossip", "--without-mingle", "--without-heartbeat"]


@cache
def _programs():
    if not ENVIRONMENT.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    subprocess.run(
        [ENVIRONMENT / "bin/pip", "install", "-qr", SOURCES / "requirements.txt"], check=True, capture_output=True
    )
    return ENVIRONMENT / "bin"


@contextmanager
def _running(bench, setup, *commands, **more_places):
    places = {"DATABASE_PORT": bench.postgres.port, "DATABASE_NAME": bench.postgres.new_database().rpartition("/")[2]}
    places |= {"BROKER_URL": bench.redis.url(1), "SCRIPT": bench.marks.script, "C_FORCE_ROOT": 1}
    places |= {"MARKS": bench.marks.path, **more_places}
    options = {"cwd": SOURCES, "env": os.environ | {name: str(value) for name, value in places.items()}}
    if setup is not None:
        subprocess.run([_programs() / "python", "drf_celery.py", *map(str, setup)], check=True, **options)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "start_new_session": True}
    processes = [subprocess.Popen([_programs() / name, *rest], **options, **quiet) for name, *rest in commands]
    try:
        yield
    finally:
        for process in processes:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        Redis.from_url(places["BROKER_URL"]).flushdb()


@contextmanager
def _service(bench, module, threads, setup, *commands, **places):
    port = free_port()
    web = [
        "granian",
        "--interface",
        "wsgi",
        "--port",
        str(port),
        "--blocking-threads",
        str(threads),
        f"{module}:application",
    ]
    with _running(bench, setup, web, *commands, **places):
        wait_for(lambda: listening(port))
        yield Service(port, bench.marks, lambda n: load.post("/hook", json.dumps({"n": n}).encode()))


def drf_celery(bench):
    return _service(bench, "drf_celery", 2, [], WORKER)


@contextmanager
def small_work(bench):
    """The URL of a web service that leaves a mark, and by task, the view that sends it.

    A second Celery worker serves the hub's jobs. The hub turns on a worker's events, which would slow the peer.
    """
    port = free_port()
    url = f"http://127.0.0.1:{port}/"
    web = ["granian", "--interface", "wsgi", "--port", str(port), "--blocking-threads", "1", "small_work:application"]
    with (
        _service(bench, "drf_celery", 2, [], WORKER, web, SERVICE_URL=url) as peer,
        _running(bench, [], WORKER, BROKER_URL=bench.redis.url(0)),
    ):
        wait_for(lambda: listening(port))

        def view(task):
            return Service(peer.port, bench.marks, lambda n: load.post(f"/hook/{task}", json.dumps({"n": n}).encode()))

        yield url, {task: view(task) for task in ("mark", "post")}


def dbos(bench):
    return _service(bench, "dbos_service", 8, None)


def celery_beat(bench, count, minute):
    return _running(bench, [count, minute], WORKER, [*CELERY, "beat"])
