"""Jobs that run until a test lets them end, and ways to watch them."""

import sys
import time
from pathlib import Path

import httpx

from tests.faults.records import query
from tests.support.servers import LOOPBACK, wait_for

CELERY = [str(Path(sys.executable).with_name("celery")), "-A", "triggerhub"]
QUICK = {"kind": "command", "command": ["true"]}
GATED = {
    "kind": "command",
    "shell": """
        echo $$ >> "started-$TRIGGERHUB_EXECUTION_ID"
        until [ -e open ] || [ -e "open-$TRIGGERHUB_ATTEMPT" ]; do sleep 0.1; done
        echo "{\\"attempt\\": $TRIGGERHUB_ATTEMPT}" > "$TRIGGERHUB_OUTPUT"
    """,
}
HOOKED = {"jobs": {"quick": QUICK}, "triggers": {"hook": {"type": "webhook", "job": "quick", "cooldown_seconds": 0}}}
TICKING = {"tick": {"type": "interval", "every": "1s", "job": "quick", "catch_up": "all"}}
OUTLASTS_A_LEASE = 18


def run(hub, job):
    return hub.api.post(f"jobs/{job}/run", json={}).raise_for_status().json()["execution_id"]


def begin(hub, job):
    """A gated job's execution, once its script is running."""
    execution = run(hub, job)
    wait_for(lambda: starts(hub, execution))
    return execution


def starts(hub, execution):
    """The process id of each attempt so far."""
    file = hub.folder / f"started-{execution}"
    return [int(pid) for pid in file.read_text().split()] if file.exists() else []


def open_gate(hub, attempt=None):
    (hub.folder / (f"open-{attempt}" if attempt else "open")).touch()


def look(hub, execution):
    return hub.api.get(f"executions/{execution}").raise_for_status().json()


def deliver(hub, token, event_id):
    headers = {"Authorization": f"Bearer {token}", "X-Event-Id": event_id}
    return httpx.post(f"{hub.url}/api/v1/triggers/webhook/hook", headers=headers, **LOOPBACK)


def probe(hub, path):
    return httpx.get(f"{hub.url}/{path}", **LOOPBACK)


def slots(hub):
    rows = query(hub, "SELECT event_id FROM triggerhub_execution WHERE trigger_name = 'tick' AND status = 'success'")
    return sorted(slot for (slot,) in rows)


def wait_for_slots(hub, more=3):
    before = len(slots(hub))
    wait_for(lambda: len(slots(hub)) >= before + more, every=0.2)


def ever_uncertain(hub):
    return query(hub, "SELECT id FROM triggerhub_execution WHERE CAST(steps AS text) LIKE '%uncertain%'")


def outlast_a_lease():
    time.sleep(OUTLASTS_A_LEASE)
