"""Slots: how punctual an idle hub is, also under a flood of bad credentials, and many that are due together."""

import threading
import time
from datetime import UTC, datetime

from benchmarks import load, rivals
from benchmarks.bench import MODES, percentile, report


def lateness(marks, seconds):
    """Of a slot at each whole second, in milliseconds."""
    marks.clear()
    time.sleep(seconds)
    return [at % 1 * 1000 for _, at in marks.read()]


def punctuality(bench):
    with bench.hub("embedded") as hub:
        bench.hooks(hub)
        hub.apply({"triggers": {"t": {"type": "interval", "job": "job", "every": "1s"}}})
        hub.start()
        time.sleep(2)
        report("Slot to job start on an idle hub, p99 of 40", percentile(lateness(bench.marks, 40), 99), "ms")
        wrong = load.post("/api/v1/triggers/webhook/hook0", b"{}", Authorization="Bearer wrong")
        bench.marks.clear()
        sent = load.send(hub.port, dict.fromkeys(range(30_000), wrong))
        assert sent.statuses == {401: 30_000}
        late = [at % 1 * 1000 for _, at in bench.marks.read()]
        stored = len(hub.api.get("ledger", params={"trigger": "hook0"}).json()["results"])
        note = f"{30_000 / sent.seconds:,.0f} refusals/s, {stored} rows stored"
        report(f"Slot to job start under bad credentials, worst of {len(late)}", max(late), "ms", note)


def together(bench, mode, count):
    with bench.hub(mode) as hub:
        hub.apply({"jobs": {"job": bench.marks.job}})
        hub.start()
        hub.api.post("triggers", json={"name": "edited", "type": "manual", "job": "job"}).raise_for_status()
        due = datetime.fromtimestamp(int(time.time()) + 5 + count // 1000, UTC)
        cron = {"type": "cron", "job": "job", "cron": f"{due.second} {due.minute} {due.hour} * * *"}
        hub.apply({"triggers": {f"t{n}": cron | {"arguments": {"n": n}} for n in range(count)}})
        assert time.time() < due.timestamp()
        done = threading.Event()

        def edit():
            while not done.wait(0.5):
                hub.api.patch("triggers/edited", json={"description": str(time.time())}).raise_for_status()

        editor = threading.Thread(target=edit)
        editor.start()
        started = max(at for _, at in bench.marks.wait(count)) - due.timestamp()
        done.set()
        editor.join()
        admitted = datetime.fromisoformat(hub.executions(limit=1)[0]["created_at"]) - due
        return admitted.total_seconds(), started


def together_on_celery_beat(bench, count):
    due = (time.time() + 15) // 60 * 60 + 60
    bench.marks.clear()
    with rivals.celery_beat(bench, count, datetime.fromtimestamp(due, UTC).minute):
        return max(at for _, at in bench.marks.wait(count)) - due


def measure(bench):
    punctuality(bench)
    peer = report(
        "1,000 cron triggers due together, last start: django-celery-beat", together_on_celery_beat(bench, 1000), "s"
    )
    for mode in MODES:
        _, started = together(bench, mode, 1000)
        report(f"1,000 cron triggers due together, last start: {mode}", started, "s", f"{peer / started:.1f}x sooner")
        admitted, started = together(bench, mode, 10_000)
        report(f"10,000 due together while a trigger is edited, all admitted: {mode}", admitted, "s")
        report(f"10,000 due together while a trigger is edited, all started: {mode}", started, "s")
