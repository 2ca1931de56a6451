"""From a request to its run: throughput and latency, beside the peers."""

import os
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from statistics import median
from typing import NamedTuple

import psutil

from benchmarks import rivals
from benchmarks.bench import MODES, percentile, report, timed

COUNT, ROUNDS = 2000, 5
PEER = "DRF + Celery"


class Pace(NamedTuple):
    """Per second: runs, from the first request to the last run's mark, and answers."""

    runs: float
    accepted: float
    rounds: tuple[float, ...] = ()

    def times(self, other):
        """The median of the turns' ratios, which a slow spell of the machine disturbs least."""
        return median(ours / theirs for ours, theirs in zip(self.rounds, other.rounds, strict=True))


@contextmanager
def started(bench, mode, triggers=1, checkout=None):
    with bench.hub(mode) as hub:
        if checkout:
            hub.env["PYTHONPATH"] = str(checkout.resolve())
        service = bench.hooks(hub, triggers)
        hub.start()
        yield hub, service


def in_turns(services, measure):
    """Each service's figures, by round. They take turns, so that a slow spell of the machine falls on all alike."""
    return list(zip(*([measure(service) for service in services] for _ in range(ROUNDS)), strict=True))


def one_round(service):
    sent, marks = service.run(COUNT)
    return Pace(COUNT / (max(marks.values()) - min(sent.times.values())), COUNT / sent.seconds)


def throughputs(services):
    for service in services:
        service.run(500)
    turns = (zip(*rounds, strict=True) for rounds in in_turns(services, one_round))
    return [Pace(median(runs), median(accepted), runs) for runs, accepted, _ in turns]


def latencies(service, count, **pace):
    sent, marks = service.run(count, **pace)
    return [(marks[n] - at) * 1000 for n, at in sent.times.items()]


def only_processes(script):
    def start(_):
        subprocess.run(["/bin/sh", "-c", script], env=os.environ | {"TRIGGERHUB_ARG_N": "0"}, check=True)

    with ThreadPoolExecutor(8) as pool:
        return COUNT / timed(lambda: list(pool.map(start, range(COUNT))))


def processor_seconds(hub):
    # A connection's process may end at any time. Its time then counts as that of the server's children.
    everyone = (one.info for one in psutil.process_iter(["name", "cpu_times"]))
    used = Counter(postgres=sum(sum(one["cpu_times"][:4]) for one in everyone if one["name"] == "postgres"))
    for process in hub.processes:
        times = psutil.Process(process.pid).cpu_times()
        used.update({process.args[1]: sum(times[:2]), "the job": sum(times[2:4])})
    return used


def profile(mode, hub, service):
    before = processor_seconds(hub)
    whole = os.cpu_count() * 1000 / one_round(service).runs
    parts = {name: seconds * 1000 / COUNT for name, seconds in (processor_seconds(hub) - before).most_common()}
    parts["the rest and idle"] = whole - sum(parts.values())
    report(
        f"Processor time for a run: {mode}", whole, "ms", ", ".join(f"{name} {ms:.2f}" for name, ms in parts.items())
    )


def measure(bench):
    with ExitStack() as stack:
        peers = {PEER: rivals.drf_celery, "DBOS": rivals.dbos}
        services = {name: stack.enter_context(peer(bench)) for name, peer in peers.items()}
        hubs = {}
        for mode in MODES:
            hubs[mode], services[mode] = stack.enter_context(started(bench, mode))
            _, services[f"{mode}, 1,000 triggers"] = stack.enter_context(started(bench, mode, 1000))
            services |= {f"{mode}, {address}": service for address, service in bench.api_calls(hubs[mode]).items()}
            if bench.beside:
                _, services[f"{mode}, {bench.beside.name}"] = stack.enter_context(started(bench, mode, 1, bench.beside))
        paces = dict(zip(services, throughputs(services.values()), strict=True))
        for name, pace in paces.items():
            note = f"{pace.times(paces[PEER]):.2f}x {PEER}, {pace.accepted:,.0f} answers/s"
            if bench.beside and name in MODES:
                note += f", {pace.times(paces[f'{name}, {bench.beside.name}']):.2f}x {bench.beside.name}"
            report(f"Request to finished run: {name}", pace.runs, "/s", note)
        report("Only starting the processes", only_processes(bench.marks.script), "/s")
        for mode, hub in hubs.items():
            profile(mode, hub, services[mode])

        names = [*peers, *MODES]
        lone = in_turns([services[name] for name in names], lambda one: latencies(one, 20, connections=1, rate=20))
        for name, rounds in zip(names, lone, strict=True):
            report(f"Request to job start, median: {name}", median(ms for one in rounds for ms in one), "ms")
        for mode in MODES:
            loaded = latencies(services[mode], COUNT, rate=paces[mode].runs / 2)
            report(f"Request to job start, p99 at half the top load: {mode}", percentile(loaded, 99), "ms")
