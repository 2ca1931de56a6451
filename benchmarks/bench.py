"""What the measurements share: the servers, the job and its marks, hubs to measure, and the report."""

import json
import tempfile
import time
from contextlib import ExitStack, contextmanager
from itertools import cycle
from pathlib import Path
from statistics import quantiles

import httpx

from benchmarks import load
from tests.support.live import PASSWORD, LiveHub
from tests.support.servers import Postgres, Redis, wait_for

MODES = ("embedded", "separate")


class Marks:
    """The file to which each run of the job appends its number and the time."""

    def __init__(self, path):
        self.path = path
        self.script = f'date "+$TRIGGERHUB_ARG_N %s.%N" >> {path}'
        self.job = {"kind": "command", "shell": self.script, "parameters": {"n": {"type": "integer", "default": 0}}}
        self.clear()

    def clear(self):
        self.path.write_text("")

    def read(self):
        return [(int(n), float(at)) for n, at in map(str.split, self.path.read_text().splitlines())]

    def wait(self, count, seconds=180):
        wait_for(lambda: self.path.read_bytes().count(b"\n") >= count, seconds, every=0.1)
        return self.read()


class Service:
    """Something that takes a request and runs the job."""

    def __init__(self, port, marks, request):
        self.port, self.marks, self.request = port, marks, request
        self.count = 0

    def run(self, count, **pace):
        """Sends that many, and waits for their runs. Gives what was sent, and when each run started."""
        self.marks.clear()
        numbers = range(self.count, self.count + count)
        self.count += count
        sent = load.send(self.port, {n: self.request(n) for n in numbers}, **pace)
        assert sent.statuses == {202: count}, sent.statuses
        started = self.marks.wait(count)
        assert sorted(n for n, _ in started) == list(numbers)
        return sent, dict(started)


class Bench(ExitStack):
    def __init__(self, beside=None):
        super().__init__()
        self.beside = beside
        """Another checkout of the hub, which takes turns with this one."""

    def __enter__(self):
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="triggerhub-benchmark-")))
        self.postgres, self.redis = self.enter_context(Postgres(durable=True)), self.enter_context(Redis())
        self.marks = Marks(self.folder / "marks")
        self._brokers = map(self.redis.url, cycle(range(2, 16)))  # Hubs that are up together must not share one.
        return self

    @contextmanager
    def hub(self, mode, **settings):
        servers = (self.postgres.new_database(), next(self._brokers)) if mode == "separate" else ()
        with tempfile.TemporaryDirectory(dir=self.folder) as folder, LiveHub(folder, *servers, **settings) as hub:
            self.marks.clear()
            yield hub

    def hooks(self, hub, count=1, job=None, suffix=""):
        """Webhook triggers with every guarantee on: a token, an id that is consumed, and a daily limit."""
        hook = {"type": "webhook", "job": f"job{suffix}", "cooldown_seconds": 0, "map": {"n": "$.n"}}
        job = (job or self.marks.job) | {"parameters": self.marks.job["parameters"]}
        job["limits"] = {"max_runs_per_day": 10_000_000}
        names = [f"hook{suffix}{n}" for n in range(count)]
        tokens = hub.apply({"jobs": {f"job{suffix}": job}, "triggers": dict.fromkeys(names, hook)})["tokens"]

        def request(n):
            headers = {"Authorization": f"Bearer {tokens[names[n % count]]}", "X-Event-Id": n}
            return load.post(f"/api/v1/triggers/webhook/{names[n % count]}", json.dumps({"n": n}).encode(), **headers)

        return Service(hub.port, self.marks, request)

    def api_calls(self, hub):
        """By address: the job of `hooks`, started through the REST API with an id that is consumed."""
        token = hub.api.headers["Authorization"]
        heard = {"type": "event", "job": "job", "events": ["order.made"], "map": {"n": "$.n"}}
        hub.apply({"triggers": {"by-hand": {"type": "manual", "job": "job"}, "heard": heard}})

        def service(address, body):
            def request(n):
                return load.post(f"/api/v1/{address}", json.dumps(body(n)).encode(), Authorization=token)

            return Service(hub.port, self.marks, request)

        def arguments(n):
            return {"arguments": {"n": n}, "event_id": str(n)}

        return {
            "/run": service("jobs/job/run", arguments),
            "/fire": service("triggers/by-hand/fire", arguments),
            "/events": service("events", lambda n: {"type": "order.made", "id": str(n), "payload": {"n": n}}),
        }


@contextmanager
def signed_in(hub):
    with httpx.Client(base_url=hub.url, trust_env=False, timeout=60) as browser:
        browser.get("/login/")
        form = {"username": "admin", "password": PASSWORD, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
        browser.post("/login/", data=form)
        yield browser


def report(what, value, unit, note=""):
    print(f"{what:<72} {value:>10,.{0 if value >= 100 else 1 if value >= 10 else 2}f} {unit:<4} {note}", flush=True)
    return value


def percentile(values, percent):
    return quantiles(values, n=100, method="inclusive")[percent - 1]


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
