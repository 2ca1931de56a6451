"""Commands on a remote hub, from the start of the process to its end."""

from statistics import median

from benchmarks.bench import MODES, report, timed
from triggerhub.config.documents import dump_documents


def measure(bench, triggers=10_000):
    def manifest(count):
        crons = {f"t{n}": {"type": "cron", "job": "job", "cron": f"{n % 60} {n % 24} 29 2 *"} for n in range(count)}
        return dump_documents([{"jobs": {"job": {"kind": "command", "command": ["true"]}}, "triggers": crons}])

    def seconds(hub, *words):
        token = hub.api.headers["Authorization"].removeprefix("Bearer ")
        return timed(lambda: hub.command(*words, TRIGGERHUB_REMOTE=hub.url, TRIGGERHUB_TOKEN=token))

    for mode in MODES:
        with bench.hub(mode) as hub:
            hub.start()
            seconds(hub, "apply", hub.write(manifest(20)))
            report(
                f"Remote status of 20 triggers: {mode}", median(seconds(hub, "status") for _ in range(7)) * 1000, "ms"
            )
            report(
                f"Remote apply of {triggers:,} triggers: {mode}",
                seconds(hub, "apply", hub.write(manifest(triggers))),
                "s",
            )
