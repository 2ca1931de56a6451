"""Fan-out, fan-in and the grid of days."""

import subprocess
import sys
from datetime import date, timedelta
from functools import partial
from statistics import median

from benchmarks.bench import MODES, report, signed_in, timed
from tests.support.servers import wait_for

ADMITTED, JOINED, JOBS, DAYS, HISTORY = 10_000, 1000, 30, 90, 1_000_000
DAY = {"parameters": {"day": {"type": "string"}}}


def fan_out(bench, mode, count):
    """The items are for a queue that no worker serves, so that only admitting them is timed."""
    with bench.hub(mode) as hub:
        each = {"type": "manual", "job": "item", "for_each": "$.list", "map": {"n": "$.item"}}
        hub.apply({"jobs": {"item": bench.marks.job | {"queue": "nobody"}}, "triggers": {"each": each}})
        hub.start()
        body = {"payload": {"list": list(range(count))}}
        seconds = [timed(lambda: hub.api.post("triggers/each/fire", json=body).raise_for_status()) for _ in range(3)]
        report(f"A fan-out of {count:,} admitted, median: {mode}", median(seconds), "s", "at most 2")


def fan_in(bench, mode, count):
    """From the last item's mark to that of the job after it, so it includes a process's exit and a process's start."""
    with bench.hub(mode) as hub:
        job = bench.marks.job
        after = job | {"parameters": job["parameters"] | {"all": {"type": "array"}}}
        each = {"type": "manual", "job": "item", "for_each": "$.list", "map": {"n": "$.item"}}
        whole = {"type": "upstream", "job": "after", "upstreams": [{"job": "item", "wait": "all"}]}
        whole["map"] = {"all": "$.items[*].arguments.n"}
        hub.apply({"jobs": {"item": job, "after": after}, "triggers": {"each": each, "whole": whole}})
        hub.start()
        gaps = []
        for _ in range(3):
            bench.marks.clear()
            hub.api.post("triggers/each/fire", json={"payload": {"list": [1] * count}}).raise_for_status()
            *_, last, started = sorted(at for _, at in bench.marks.wait(count + 1))
            gaps.append((started - last) * 1000)
        report(f"The last of {count:,} items to the fan-in's start, median: {mode}", median(gaps), "ms", "at most 50")


def grid(bench, mode, jobs, days, history):
    with bench.hub(mode, LEDGER_MAX_BYTES=10**11 if mode == "embedded" else None) as hub:
        steps = {f"step{n}": {"kind": "command", "command": ["true"], **DAY} for n in range(jobs)}
        links = {
            f"after{n}": {"type": "upstream", "job": f"step{n + 1}", "upstreams": [f"step{n}"]}
            | {"map": {"day": "$.arguments.day"}}
            for n in range(jobs - 1)
        }
        nightly = {"type": "cron", "job": "step0", "cron": "0 0 * * *", "map": {"day": "$.date"}}
        hub.apply({"jobs": {"other": bench.marks.job}, "triggers": {"other": {"type": "manual", "job": "other"}}})
        hub.apply({"jobs": steps, "triggers": links | {"nightly": nightly}})
        hub.start()
        hub.ended(hub.api.post("triggers/other/fire").json()["execution_id"])
        last = date.fromisoformat(hub.api.get("grid", params={"job": "step0"}).json()["columns"][-1]["value"])
        period = {"start": str(last - timedelta(days - 1)), "end": str(last)}
        hub.api.post("triggers/nightly/backfill", json=period | {"concurrency": 10}).raise_for_status()
        query = {"job": "step0", **period}

        def complete():
            return {column["state"] for column in hub.api.get("grid", params=query).json()["columns"]} == {"complete"}

        wait_for(complete, 600, every=1)
        hub.stop()
        fill = [sys.executable, "-m", "benchmarks.history", str(history)]
        subprocess.run(fill, env=hub.env | {"DJANGO_SETTINGS_MODULE": "triggerhub.settings"}, check=True)
        hub.start()
        with signed_in(hub) as browser:
            for path in ("/api/v1/grid", "/grid/"):
                get = partial(browser.get, path, params=query)
                what = f"{path}, {jobs} jobs by {days} days beside {history:,} executions: {mode}"
                times = [timed(lambda get=get: get().raise_for_status()) * 1000 for _ in range(11)]
                report(what, median(times), "ms", "at most 100")


def measure(bench):
    for mode in MODES:
        fan_out(bench, mode, ADMITTED)
        fan_in(bench, mode, JOINED)
        grid(bench, mode, JOBS, DAYS, HISTORY)
