"""From an upstream's end to its downstream's start."""

from itertools import pairwise
from statistics import median

from benchmarks.bench import MODES, report

LINKS = 50


def link_time(hub, marks):
    """From one job's mark to the next one's, so it includes a process's exit and a process's start."""
    gaps = []
    for _ in range(3):
        marks.clear()
        hub.api.post("jobs/link0/run").raise_for_status()
        times = [at for _, at in marks.wait(LINKS + 1)]
        gaps += [(later - earlier) * 1000 for earlier, later in pairwise(times)]
    return median(gaps)


def crowd(hub, count):
    """Unrelated triggers, and as many open joins."""
    join = {"type": "composite", "job": "fanned", "key": "n"}
    join["triggers"] = {name: {"type": "event", "events": [name], "map": {"n": "$.n"}} for name in ("a", "b")}
    others = {f"other{n}": {"type": "event", "job": "fanned", "events": [f"other.{n}.*"]} for n in range(count)}
    hub.apply({"triggers": others | {"join": join}})
    for start in range(0, count, 500):
        hub.api.post(
            "events", json=[{"type": "a", "payload": {"n": n}} for n in range(start, start + 500)]
        ).raise_for_status()


def measure(bench):
    job = bench.marks.job
    jobs = {f"link{n}": job for n in range(LINKS + 1)} | {"fan": job, "fanned": job}
    links = {f"after{n}": {"type": "upstream", "job": f"link{n + 1}", "upstreams": [f"link{n}"]} for n in range(LINKS)}
    fan = {f"fan{n}": {"type": "upstream", "job": "fanned", "upstreams": ["fan"]} for n in range(1000)}
    for mode in MODES:
        with bench.hub(mode) as hub:
            hub.apply({"jobs": jobs, "triggers": links})
            hub.start()
            report(f"Upstream's end to downstream's start, median: {mode}", link_time(hub, bench.marks), "ms")
            hub.apply({"triggers": fan})
            bench.marks.clear()
            hub.api.post("jobs/fan/run")
            ended, first, *_, last = sorted(at for _, at in bench.marks.wait(1001))
            note = f"the last starts after {last - ended:.1f} s"
            report(
                f"One finish to 1,000 downstreams committed, and the first started: {mode}", first - ended, "s", note
            )
            crowd(hub, 10_000)
            report(
                f"The same link beside 10,000 triggers and 10,000 open joins: {mode}", link_time(hub, bench.marks), "ms"
            )
