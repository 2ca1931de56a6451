"""What the hub costs when it does nothing, and how quickly it starts and takes definitions."""

import time
from statistics import median

import psutil

from benchmarks.bench import MODES, report, timed
from triggerhub.config.documents import dump_documents


def idle(name, process):
    time.sleep(7)  # The first housekeeping has not begun yet, and start-up is over.
    process, seconds = psutil.Process(process.pid), 20
    before = sum(process.cpu_times()[:2])
    time.sleep(seconds)
    report(f"Idle, {name}: processor", (sum(process.cpu_times()[:2]) - before) / seconds * 100, "%")
    report(f"Idle, {name}: memory", sum(one.memory_info().rss for one in [process, *process.children()]) / 2**20, "MiB")


def manifest(hub, job, count):
    """Yearly schedules, no two alike, as YAML."""
    crons = (
        f"{n % 60} {n // 60 % 24} {n // 1440 % 28 + 1} {(time.gmtime().tm_mon + n // 40320) % 12 + 1} *"
        for n in range(count)
    )
    triggers = {
        f"t{n}": {"type": "cron", "job": "job", "cron": cron, "arguments": {"n": n}} for n, cron in enumerate(crons)
    }
    return hub.write(dump_documents([{"jobs": {"job": job}, "triggers": triggers}]))


def command(hub, *arguments, times=1):
    return median(timed(lambda: hub.command(*arguments)) for _ in range(times))


def measure(bench):
    with bench.hub("embedded") as hub:
        hub.command("init")
        hub.start("triggerhub.yaml")
        hub.stop()
        report("Ready after a restart", timed(hub.start), "s")
        hub.ended(hub.api.post("triggers/by-hand/fire").json()["execution_id"])
        idle("a few triggers", hub.processes[-1])
        report("triggerhub --help", command(hub, "--help", times=5), "s")
        report("triggerhub status", command(hub, "status", times=5), "s")
        report("triggerhub fire --wait", command(hub, "fire", "by-hand", "--wait", times=5), "s")
    for mode in MODES:
        with bench.hub(mode) as hub:
            hub.command("status")
            file = manifest(hub, bench.marks.job, 10_000)
            report(f"apply of 10,000 triggers: {mode}", command(hub, "apply", file), "s")
            report(f"apply of 10,000 triggers again, unchanged: {mode}", command(hub, "apply", file), "s")
            report(f"export of 10,000 triggers: {mode}", command(hub, "export"), "s")
            report(f"status of 10,000 triggers: {mode}", command(hub, "status"), "s")
    with bench.hub("embedded") as hub:
        report(
            "apply of 100,000 triggers: embedded", command(hub, "apply", manifest(hub, bench.marks.job, 100_000)), "s"
        )
        idle("100,000 triggers", hub.start())
