"""With 10,000 triggers and a million executions: pages, lists and intake."""

import os
import subprocess
import sys
from statistics import median
from urllib.parse import urljoin

from benchmarks.bench import MODES, report, signed_in, timed
from benchmarks.throughput import started, throughputs

API = """
    triggers/monitoring triggers/monitoring?status=failed triggers/monitoring?q=9999 triggers/monitoring/stats
    triggers/monitoring/hook0 triggers jobs triggers/hook0/history jobs/job/inbound jobs/job/outbound executions
    executions?status=failed executions?status=uncertain executions?dead_letter=true executions?job=job&status=stopped
    executions?trigger=t5&status=failed executions?event_id=old-7 ledger ledger?trigger=hook0 ledger?status=refused
    ledger?trigger=hook0&reason=replay ledger?event_id=old-999999 /metrics
"""
DASHBOARD = """
    / /?status=failed /?q=9999 /triggers/hook0/ /triggers/t5/ /jobs/job/ /executions/ /executions/?status=failed
    /executions/{execution}/ /jobs/ /pipeline/ /calendar/ /ledger/ /dead-letters/ /sources/ /workers/
"""
ADMIN = """
    /admin/ /admin/triggerhub/trigger/ /admin/triggerhub/trigger/?status=failed /admin/triggerhub/trigger/1/change/
    /admin/triggerhub/job/ /admin/triggerhub/execution/ /admin/triggerhub/decision/ /admin/triggerhub/auditentry/
"""


def time_pages(name, client, paths):
    def milliseconds(path):
        return median(timed(lambda: client.get(path).raise_for_status()) for _ in range(7)) * 1000

    times = {path: milliseconds(path) for path in paths.split()}
    slow = ", ".join(f"{path} {ms:.0f}" for path, ms in times.items() if ms > 100 or ms == max(times.values()))
    report(f"{name}: slowest of {len(times)}, median", max(times.values()), "ms", slow)


def measure(bench):
    for mode in MODES:
        limit = 10**11 if mode == "embedded" else None
        with bench.hub(mode, LEDGER_MAX_BYTES=limit) as hub, started(bench, mode) as (_, empty):
            service = bench.hooks(hub)
            crons = {
                f"t{n}": {"type": "cron", "job": "job", "cron": f"{n % 60} {n % 24} 29 2 *"} for n in range(10_000)
            }
            hub.apply({"triggers": crons})
            hub.start()
            service.run(100)
            fill = [sys.executable, "-m", "benchmarks.history", "1000000"]
            hub.stop()
            subprocess.run(fill, env=hub.env | {"DJANGO_SETTINGS_MODULE": "triggerhub.settings"}, check=True)
            os.sync()  # Or the first commits would wait behind the filling.
            hub.start()
            before, after = (pace.accepted for pace in throughputs([empty, service]))
            report(f"Acceptances with a million decisions stored: {mode}", after, "/s", f"{before:,.0f}/s without them")
            with signed_in(hub) as browser:
                time_pages(f"API, {mode}", browser, " ".join(urljoin("/api/v1/", path) for path in API.split()))
                time_pages(f"Dashboard, {mode}", browser, DASHBOARD.format(execution=hub.executions(limit=1)[0]["id"]))
                time_pages(f"Admin, {mode}", browser, ADMIN)
