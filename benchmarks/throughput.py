"""From a request to its run: throughput and latency, beside the peers."""

from contextlib import contextmanager
from statistics import median

from benchmarks import rivals
from benchmarks.bench import MODES, percentile, report

COUNT, ROUNDS = 2500, 3


@contextmanager
def triggerhub(bench, mode, triggers=1):
    with bench.hub(mode) as hub:
        service = bench.hooks(hub, triggers)
        hub.start()
        yield service


def throughput(service):
    """Runs and acceptances a second, from the first request to the last run: the median of some rounds."""
    service.run(1000)
    rounds = [service.run(COUNT) for _ in range(ROUNDS)]
    runs = median(COUNT / (max(started.values()) - min(sent.times.values())) for sent, started in rounds)
    return runs, median(COUNT / sent.seconds for sent, _ in rounds)


def latencies(service, count, **pace):
    sent, started = service.run(count, **pace)
    return [(started[n] - at) * 1000 for n, at in sent.times.items()]


def measure(bench):
    best_peer = 0
    for name, peer in (("DRF + Celery", rivals.drf_celery), ("DBOS", rivals.dbos)):
        with peer(bench) as service:
            best_peer = max(best_peer, report(f"Webhook to finished run: {name}", throughput(service)[0], "/s"))
            report(
                f"Request to job start, median: {name}", median(latencies(service, 100, connections=1, rate=20)), "ms"
            )
    for mode in MODES:
        for triggers in (1, 1000):
            with triggerhub(bench, mode, triggers) as service:
                runs, accepted = throughput(service)
                where = f"{mode}, {triggers:,} trigger{'s' * (triggers > 1)}"
                report(f"Webhook to finished run: {where}", runs, "/s", f"{runs / best_peer:.2f}x the faster peer")
                report(f"Durable acceptances while their jobs run: {where}", accepted, "/s")
                if triggers == 1:
                    lone, loaded = (
                        latencies(service, 100, connections=1, rate=20),
                        latencies(service, 2000, rate=runs / 2),
                    )
                    report(f"Request to job start, median: {mode}", median(lone), "ms")
                    report(f"Request to job start, p99 at half the top load: {mode}", percentile(loaded, 99), "ms")
