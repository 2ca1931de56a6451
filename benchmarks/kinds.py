"""Python, Celery and HTTP jobs, beside a DRF view that calls task.delay."""

import time
from contextlib import ExitStack
from statistics import median

from benchmarks import rivals, throughput
from benchmarks.bench import MODES, report

LINKS = 50
PEERS = {"mark": "DRF + Celery", "post": "DRF + Celery, whose task makes a request"}


def jobs(bench, url):
    """By name: each job, and the peer's task that does the same."""
    celery = {"kind": "celery", "broker": bench.redis.url(0)}
    python = {"kind": "python", "function": "small_work:mark", "cwd": str(rivals.SOURCES)}
    return {
        "python": (python | {"env": {"MARKS": str(bench.marks.path)}}, "mark"),
        "celery": (celery | {"task": "mark_unstored"}, "mark"),
        "celery, also storing results there": (celery | {"task": "mark"}, "mark"),
        "http": ({"kind": "http", "url": url, "json": {"n": "{{ n }}"}}, "post"),
    }


def link_time(hub, marks):
    """From the task's last statement to the first of the Python job after it."""
    gaps = []
    for _ in range(LINKS):
        marks.clear()
        hub.api.post("jobs/job1/run").raise_for_status()
        (_, ended), (_, started) = marks.wait(2)
        gaps.append((started - ended) * 1000)
    return median(gaps)


def settled(hub):
    while hub.executions(status="running", limit=1) or hub.executions(status="queued", limit=1):
        time.sleep(0.1)
    assert not hub.executions(status="failed") + hub.executions(status="uncertain")


def measure(bench):
    with ExitStack() as stack:
        url, peers = stack.enter_context(rivals.small_work(bench))
        services, compared, hubs = {PEERS[task]: peers[task] for task in PEERS}, {}, {}
        for mode in MODES:
            hub = hubs[mode] = stack.enter_context(bench.hub(mode))
            for index, (name, (job, task)) in enumerate(jobs(bench, url).items()):
                services[f"{name}, {mode}"] = bench.hooks(hub, job=job, suffix=str(index))
                compared[f"{name}, {mode}"] = PEERS[task]
            hub.start()
        paces = dict(zip(services, throughput.throughputs(services.values()), strict=True))
        for name, pace in paces.items():
            note = f"{pace.times(paces[compared[name]]):.2f}x its peer" if name in compared else ""
            report(f"Request to finished run: {name}", pace.runs, "/s", note)
        for mode, hub in hubs.items():
            settled(hub)
            hub.apply({"triggers": {"after": {"type": "upstream", "job": "job0", "upstreams": ["job1"]}}})
            report(f"A Celery task's end to its downstream's start, median: {mode}", link_time(hub, bench.marks), "ms")
