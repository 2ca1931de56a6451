import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from triggerhub.models import Process, cache

FLEET = """
    sources: {orders: {path: orders.csv}}
    jobs: {job: {kind: command, command: ["true"]}, checker: {kind: command, command: ["true"], source: orders}}
    triggers:
      nightly: {type: cron, job: job, cron: "0 2 * * *"}
      often: {type: interval, job: job, every: 1h, enabled: false}
      broken: {type: manual, job: job, cooldown_seconds: 330}
      hook: {type: webhook, job: checker}
      signal: {type: event, job: job, events: [go], when: "$.n > 1"}
      watcher: {type: data_change, job: checker}
      both: {type: composite, job: job, triggers: {a: {type: manual}, b: {type: manual}}}
      after: {type: upstream, job: job, upstreams: [{job: checker, statuses: [failed]}]}
"""


@pytest.fixture
def fleet(hub):
    hub.apply(FLEET)
    hub.fire("broken")
    hub.end(status="failed", error="Disk full.")
    hub.webhook("hook")
    hub.end()
    for role in ("beat", "worker"):
        Process.objects.create(
            id=role, role=role, details={"queues": ["*"]}, started_at=hub.clock.time, seen_at=hub.clock.time
        )
    return hub


def names(hub, **filters):
    return sorted(row["name"] for row in hub.api.results("triggers/monitoring", **filters))


def test_each_status_lists_exactly_what_its_card_counts(fleet):
    stats = fleet.api.get("triggers/monitoring/stats/").json()
    assert [stats[key] for key in ("total_triggers", "active_triggers", "failed_triggers", "in_cooldown")] == [
        8,
        7,
        1,
        2,
    ]
    assert (names(fleet, status="failed"), names(fleet, status="cooldown")) == (["broken"], ["broken", "hook"])
    assert (len(names(fleet, status="active")), names(fleet, status="disabled")) == (7, ["often"])


def test_rows_and_filters(fleet):
    rows = {row["name"]: row for row in fleet.api.results("triggers/monitoring")}
    colors = ["blue", "green", "gray", "pink", "cyan", "amber", "purple", "indigo"]
    assert [row["color"] for row in rows.values()] == colors
    keys = ("status", "last_status", "cooldown_remaining_seconds", "consecutive_failures")
    assert [rows["broken"][key] for key in keys] == ["failed", "failed", 330, 1]
    assert rows["nightly"]["next_check_at"] == "2027-03-02T02:00:00Z"
    assert names(fleet, source_id=rows["hook"]["source_id"]) == names(fleet, q="ORD") == ["hook", "watcher"]
    assert (names(fleet, type="cron"), names(fleet, namespace="crm")) == (["nightly"], [])


@pytest.mark.parametrize(
    ("name", "why", "detail"),
    [
        ("nightly", "It waits for its next slot, at 2027-03-02 02:00:00 UTC, in 14h.", "next_slots"),
        ("often", "It is paused.", "summary"),
        (
            "broken",
            "The trigger is cooling down after a failure, for another 5m 30s. The last one ended with: Disk full.",
            "last_manual_run",
        ),
        ("hook", "The trigger is cooling down after its last execution, for another 5m.", "recent_requests"),
        ("signal", "It waits for an event named go.", "matching_rules"),
        ("watcher", "It waits for its source to change", "thresholds"),
        ("both", "It waits for a and b.", "sub_triggers"),
        (
            "after",
            "It waits for checker (on failure). The last event, 1s ago, was skipped: Job checker ended as success",
            "upstreams",
        ),
    ],
)
def test_why_and_details_of_each_type(fleet, name, why, detail):
    shown = fleet.api.get(f"triggers/monitoring/{name}").json()
    assert shown["why"].startswith(why)
    assert shown["details"][detail]


def test_why_names_a_queue_that_no_worker_serves_and_a_missing_scheduler(fleet):
    Process.objects.all().delete()
    fleet.fire("nightly")
    why = fleet.api.get("triggers/monitoring/nightly").json()["why"]
    assert "no worker serves the queue 'default'" in why
    assert "No scheduler is running" in why


def test_history_is_newest_first(fleet):
    fleet.fire("broken", force=True)
    assert [row["status"] for row in fleet.api.results("triggers/broken/history")] == ["queued", "failed"]


@pytest.mark.parametrize("path", ["triggers/monitoring", "triggers", "jobs", "executions", "ledger"])
def test_a_list_takes_the_same_queries_however_many_rows_it_has(fleet, path, monkeypatch):
    counts = []
    fleet.api.results(path)  # What is remembered between requests is read now.
    monkeypatch.setattr(cache, "STALE_SECONDS", 600)
    for limit in (1, 100):
        with CaptureQueriesContext(connection) as queries:
            fleet.api.results(path, limit=limit)
        counts.append(len(queries))
    looks_for_open_transactions = path == "ledger" and connection.vendor == "postgresql"
    assert counts[0] == counts[1] <= 3 + 2 * looks_for_open_transactions
