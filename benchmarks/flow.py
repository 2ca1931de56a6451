"""Flow control: the rate with each control beside the plain one, and how soon a freed place is taken."""

import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from statistics import median

from benchmarks import throughput
from benchmarks.bench import MODES, percentile, report

HANDOVERS, KEYS = 100, 100_000


def pooled(bench, hub, size):
    service = bench.hooks(hub)
    job = bench.marks.job | {"pool": "pool", "limits": {"max_runs_per_day": 10_000_000}}
    hub.apply({"pools": {"pool": {"size": size}}, "jobs": {"job": job}})
    return service


def beside_a_pool(bench, hub):
    hub.apply({"pools": {"pool": {"size": 16}}, "jobs": {"other": bench.marks.job | {"pool": "pool"}}})
    return bench.hooks(hub)


def keyed(bench, hub):
    """Each request has a key of its own, which then cools down for an hour, beside those that do so already."""
    service = bench.hooks(hub)
    hook = {"type": "webhook", "job": "job", "cooldown_seconds": 3600, "map": {"n": "$.n"}, "per": ["n"]}
    hub.apply({"triggers": {"hook0": hook}})
    fill = [sys.executable, "-m", "benchmarks.keys", "hook0", str(KEYS)]
    subprocess.run(fill, env=hub.env | {"DJANGO_SETTINGS_MODULE": "triggerhub.settings"}, check=True)
    return service


def rates(bench, mode):
    with_keys = f"{KEYS:,} live keys"
    setups = {
        "plain": type(bench).hooks,
        with_keys: keyed,
        "in a pool of 32": partial(pooled, size=32),  # As many as run at once without a pool.
        "in a pool of 16": partial(pooled, size=16),
        "plain, beside an idle pool": beside_a_pool,
    }
    with ExitStack() as stack:
        services = {}
        for name, setup in setups.items():
            hub = stack.enter_context(bench.hub(mode))
            services[name] = setup(bench, hub)
            hub.start()
        paces = dict(zip(services, throughput.throughputs(services.values()), strict=True))
    for name, pace in paces.items():
        report(f"Request to finished run: {mode}, {name}", pace.runs, "/s", f"{pace.times(paces['plain']):.0%}")


def handovers(bench, mode):
    """Two jobs take turns in a pool of one. A run does nothing but mark, so a gap between marks is a whole handover."""
    with bench.hub(mode) as hub:
        hub.apply({"pools": {"pool": {"size": 1}}, "jobs": dict.fromkeys("ab", bench.marks.job | {"pool": "pool"})})
        hub.apply({"jobs": {"first": {"kind": "command", "command": ["sleep", "3"], "pool": "pool"}}})
        hub.start()
        for job in ["first", *"ab" * (HANDOVERS // 2)]:
            hub.api.post(f"jobs/{job}/run").raise_for_status()
        gaps = [(later - at) * 1000 for (_, at), (_, later) in pairwise(bench.marks.wait(HANDOVERS))]
    report(f"A freed place to the next job's start, median: {mode}", median(gaps), "ms")
    report(f"A freed place to the next job's start, p95: {mode}", percentile(gaps, 95), "ms")


def measure(bench):
    for mode in MODES:
        rates(bench, mode)
        handovers(bench, mode)
