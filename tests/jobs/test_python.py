import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from textwrap import dedent

import pytest

from tests.support.servers import is_gone, need, wait_for
from triggerhub.jobs.python import pool
from triggerhub.runtime.attempt import Attempt
from triggerhub.values.errors import Invalid

IMPORTS = "import asyncio, logging, os, subprocess, sys, threading, time\n"
SETTINGS = """
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "shop.db"}}
INSTALLED_APPS = ["django.contrib.contenttypes"]
"""


@pytest.fixture(autouse=True)
def no_processes_left():
    yield
    pool.processes.end_idle(0)


@pytest.fixture(params=["own", "3.10"])
def python(request):
    if request.param == "own":
        return sys.executable
    # A version manager's stand-in of that name may come first, and run nothing.
    folders = os.environ["PATH"].split(os.pathsep)
    found = filter(None, (shutil.which("python3.10", path=folder) for folder in folders))
    working = (path for path in found if subprocess.run([path, "-V"], capture_output=True).returncode == 0)
    return next(working, None) or need("a working python3.10")


def write(hub, code, name="work.py"):
    (hub.folder / name).write_text(IMPORTS + dedent(code))


def define(hub, code=None, name="job", **job):
    if code:
        write(hub, code)
    hub.apply({"jobs": {name: {"kind": "python", "function": f"work:{name}", **job}}})


def attempts(hub, count, job="job"):
    for _ in range(count):
        hub.run(job)
    return [Attempt(execution, hub.clock.now()) for execution in hub.claim()]


def test_arguments_are_keywords_and_what_is_returned_becomes_plain_json(hub, python):
    code = """
    import dataclasses, datetime, decimal, uuid

    @dataclasses.dataclass
    class Line:
        price: decimal.Decimal

    def job(*, day, text):
        day = datetime.date.fromisoformat(day)
        return {"day": day, "lines": (Line(decimal.Decimal("1.10")),), "by": {day: uuid.UUID(int=1)}, "n": len(text)}

    async def later():
        await asyncio.sleep(0)
        return [os.environ["TRIGGERHUB_EXECUTION_ID"]]
    """
    define(hub, code, python=python, parameters={"day": {"type": "string"}, "text": {"type": "string"}})
    for _ in range(2):  # A new process and a warm one are spoken to differently.
        assert hub.perform("job", day="2027-03-01", text="é" * 100_000).outputs == {
            "day": "2027-03-01",
            "lines": [{"price": "1.10"}],
            "by": {"2027-03-01": "00000000-0000-0000-0000-000000000001"},
            "n": 100_000,
        }
    define(hub, name="later", python=python)
    execution = hub.perform("later")
    assert execution.outputs == {"result": [str(execution.id)]}


@pytest.mark.parametrize(
    ("value", "cause"),
    [("object()", "a object is not JSON"), ("float('nan')", "not finite"), ("'x' * 2**21", "too large")],
)
def test_a_function_that_returned_is_not_called_again_for_its_outputs(hub, value, cause):
    define(hub, f"def job(): return {value}", retry={"attempts": 3})
    execution = hub.perform("job")
    assert (execution.status, execution.attempts, execution.dead_letter) == ("failed", 1, True)
    assert cause in execution.details["error"]


def test_an_exception_is_the_error_and_the_log_has_prints_logging_and_the_traceback(hub, python):
    code = """
    def job():
        print("printed é")
        logging.getLogger("shop").info("logged")
        os.system("echo from a child")
        raise ValueError("no such day")
    """
    define(hub, code, python=python, env={"LC_ALL": "C"})
    for _ in range(2):
        execution = hub.perform("job")
        assert execution.details["error"] == "ValueError: no such day"
        assert execution.log().startswith("printed é\nINFO shop: logged\nfrom a child\nTraceback")
        assert "work.py" in execution.log()
        assert "runner.py" not in execution.log()


def test_a_project_that_prints_its_own_logging_has_each_record_once(hub):
    define(hub, "logging.basicConfig(format='> %(message)s')\ndef job(): logging.warning('once')")
    assert hub.perform("job").log() == "> once\n"


def test_what_one_run_leaves_running_is_not_in_the_log_of_the_next(hub):
    code = """
    from concurrent.futures import ThreadPoolExecutor
    executor = ThreadPoolExecutor(1)

    def chatter():
        while True:
            print("thread")
            time.sleep(0.005)

    def noisy():
        threading.Thread(target=chatter, daemon=True).start()
        os.system("while echo child; do sleep 0.01; done &")
        return executor.submit(os.getpid).result()

    def job():
        time.sleep(0.1)
        executor.submit(print, "mine").result()
        return os.getpid()
    """
    define(hub, code)
    define(hub, name="noisy")
    first, second = hub.perform("noisy"), hub.perform("job")
    assert (second.outputs, second.log()) == (first.outputs, "mine\n")


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("sys.exit(0)", "The function called sys.exit(0)."),
        ("os._exit(3)", "Exited with code 3."),
        ("os.kill(os.getpid(), 9)", "Killed"),
        ("os.fork() and os._exit(4); time.sleep(600)", "Exited with code 4."),
        ("bytearray(2**60)", "MemoryError"),
    ],
)
def test_a_crash_fails_that_attempt_alone(hub, ending, cause):
    code = f"def job(crash):\n    print(os.getpid())\n    if crash: {ending}"
    define(hub, code, parameters={"crash": {"type": "boolean"}})
    hub.perform("job", crash=False)
    crashed = hub.perform("job", crash=True)
    assert cause in crashed.details["error"]
    wait_for(lambda: is_gone(int(crashed.log().split()[0])))
    assert hub.perform("job", crash=False).status == "success"


def test_a_process_that_died_while_idle_is_replaced(hub):
    define(hub, "def job(): return os.getpid()")
    os.kill(pid := hub.perform("job").outputs["result"], signal.SIGKILL)
    wait_for(lambda: is_gone(pid))
    assert hub.perform("job").status == "success"


def test_a_timeout_or_a_stop_kills_the_process_and_the_log_is_live(hub):
    code = "def job(seconds):\n    print(os.getpid())\n    time.sleep(seconds)"
    define(hub, code, parameters={"seconds": {"type": "integer", "default": 60}})
    (attempt,) = attempts(hub, 1)
    threading.Thread(target=lambda: wait_for(attempt.log.text) and attempt.stop.set()).start()
    result = attempt.run()
    assert (result.outcome.status, is_gone(int(result.log))) == ("stopped", True)
    pid = int(hub.perform("job", seconds=0).log())
    hub.apply({"triggers": {"t": {"type": "manual", "job": "job", "limits": {"timeout_ms": 200}}}})
    hub.fire("t")
    hub.work()
    assert (hub.executions()[-1].details["error"], is_gone(pid)) == ("Timed out after 200ms.", True)


def test_edited_code_is_used_by_the_next_run(hub, python):
    define(hub, "def job():\n    import prices\n    return [prices.PRICE, os.getpid()]", python=python)
    for price in range(3):  # Within a second and at the same size, which Python's bytecode cache does not notice.
        write(hub, f"PRICE = {price}", "prices.py")
        first, second = (hub.perform("job").outputs["result"] for _ in range(2))
        assert first == second == [price, first[1]]


def test_a_link_to_a_new_release_is_followed(hub):
    for release in ("one", "two"):
        (hub.folder / release).mkdir()
        write(hub, f"def job(): return {release!r}", f"{release}/work.py")
    define(hub, cwd="current")
    for release in ("one", "two"):
        (hub.folder / "current").unlink(missing_ok=True)
        (hub.folder / "current").symlink_to(release)
        assert hub.perform("job").outputs == {"result": release}


def test_a_release_that_is_switched_during_a_run_is_used_by_the_next(hub):
    for release in ("one", "two"):
        (hub.folder / release).mkdir()
        switch = "os.unlink('../current'); os.symlink('two', '../current')"
        write(hub, f"import os\ndef job(): {switch}; return {release!r}", f"{release}/work.py")
    (hub.folder / "current").symlink_to("one")
    define(hub, cwd="current")
    assert [hub.perform("job").outputs["result"] for _ in range(2)] == ["one", "two"]


def test_no_job_sees_the_secrets_of_another(hub):
    hub.apply({"secrets": {"key": {"value": "s3cr3t-value"}}})
    code = "def job():\n    print(os.environ.get('KEY'))\n    return os.getpid()\nother = job"
    define(hub, code, env={"KEY": "{{ secrets.key }}"})
    define(hub, name="other")
    own, other = hub.perform("job"), hub.perform("other")
    assert (own.log(), other.log()) == ("***\n", "None\n")
    assert b"s3cr3t" not in Path(f"/proc/{own.outputs['result']}/environ").read_bytes()


def test_runs_at_the_same_time_have_a_process_and_a_log_each(hub):
    code = """
    def job():
        print(os.environ["TRIGGERHUB_EXECUTION_ID"])
        open(f"{os.getpid()}.here", "w").close()
        while sum(name.endswith(".here") for name in os.listdir()) < 4:
            time.sleep(0.01)
    """
    define(hub, code, limits={"timeout_ms": 60_000})
    with ThreadPoolExecutor(4) as threads:
        for result in threads.map(Attempt.run, attempts(hub, 4)):
            assert (result.outcome.status, result.log) == ("success", f"{result.execution.id}\n")


def test_processes_are_bounded_and_idle_ones_end(hub, monkeypatch):
    monkeypatch.setattr(pool, "MOST_PROCESSES", 2)
    define(hub, "def job(n): return os.getpid()", env={"N": "{{ n }}"}, parameters={"n": {"type": "integer"}})
    oldest, *others = (hub.perform("job", n=n).outputs["result"] for n in range(3))
    wait_for(lambda: is_gone(oldest))
    pool.processes.end_idle(60)
    assert [hub.perform("job", n=n).outputs["result"] for n in (1, 2)] == others
    pool.processes.end_idle(0)
    wait_for(lambda: all(map(is_gone, others)))


def test_django_is_set_up_and_its_connections_are_tidied(hub):
    write(hub, SETTINGS, "shop_settings.py")
    code = """
    from asgiref.sync import sync_to_async
    from celery import shared_task
    from django.contrib.contenttypes.models import ContentType
    from django.db import connection
    from django.tasks import task

    def job():
        was_open = connection.connection is not None
        connection.ensure_connection()
        return was_open

    async def later():
        return await sync_to_async(job)()

    @task(takes_context=True)
    def django_task(context):
        return context.attempt

    @shared_task(bind=True)
    def celery_task(self):
        return self.request.id

    @shared_task(autoretry_for=[KeyError])
    def retrying():
        print("tried")
        raise KeyError("gone")
    """
    write(hub, code)
    for name in ("job", "later", "django_task", "celery_task", "retrying"):
        define(hub, name=name, django="shop_settings")
    assert [hub.perform(name).outputs for name in ("job", "later", "later", "job")] == [{"result": False}] * 4
    assert hub.perform("django_task").outputs == {"result": 1}
    execution = hub.perform("celery_task")
    assert execution.outputs == {"result": str(execution.id)}
    failed = hub.perform("retrying")
    assert (failed.details["error"], failed.log().count("tried\n")) == ("KeyError: 'gone'", 1)


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        ({"function": "missing:job"}, "No module named 'missing'"),
        ({"function": "work:missing"}, "has no attribute 'missing'"),
        ({"python": ".venv/bin/python"}, "Cannot start '.venv/bin/python'"),
        ({"python": "false"}, "Exited with code 1"),
        ({"django": "missing.settings"}, "No module named 'missing'"),
    ],
)
def test_what_cannot_be_found_is_named(hub, job, cause):
    define(hub, "def job(): pass", **job)
    assert cause in hub.perform("job").details["error"]


@pytest.mark.parametrize("function", ["shop.reports.build", "reports.py:build", "shop/reports:build", "a:{{ b }}"])
def test_a_function_is_a_module_and_a_name(hub, function):
    with pytest.raises(Invalid, match=r"shop\.reports:build"):
        define(hub, function=function)


@pytest.mark.standalone
def test_no_process_outlives_a_worker_that_is_killed(embedded):
    write(embedded, "def job():\n    print(os.getpid())\n    time.sleep(600)")
    embedded.apply({"jobs": {"job": {"kind": "python", "function": "work:job"}}})
    worker = embedded.start()
    id = embedded.api.post("jobs/job/run").json()["execution_id"]
    pid = int(wait_for(lambda: embedded.api.get(f"executions/{id}/log").text.strip()))
    worker.kill()
    wait_for(lambda: is_gone(pid))
