"""Probes, metrics and logs."""

import json

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.production.scenes import GATED, HOOKED, QUICK, begin, deliver, probe, run
from tests.support.servers import wait_for

pytestmark = pytest.mark.standalone


def scrape(hub):
    text = hub.api.get(f"{hub.url}/metrics").raise_for_status().text
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return {(sample.name.removeprefix("triggerhub_"), *sample.labels.values()): sample.value for sample in samples}


def test_probes_are_open_and_metrics_tell_what_happened(either):
    hub = either
    jobs = {"quick": {"kind": "command", "shell": "sleep 0.2"}, "long": GATED | {"limits": {"max_concurrency": 1}}}
    token = hub.apply(HOOKED | {"jobs": jobs})["tokens"]["hook"]
    hub.start()
    assert [probe(hub, path).status_code for path in ("healthz", "readyz", "metrics")] == [200, 200, 401]

    hub.ended(deliver(hub, token, "one").json()["execution_id"])
    deliver(hub, token, "one")
    deliver(hub, "a wrong token", "two")
    begin(hub, "long")
    run(hub, "long")
    wait_for(lambda: scrape(hub)["decisions_total", "unauthorized", "refused"] == 1)
    wait_for(lambda: all(scrape(hub)["processes", role] == 1 for role in ("web", "worker", "beat")))

    metrics = scrape(hub)
    assert (metrics["decisions_total", "", "queued"], metrics["decisions_total", "replay", "refused"]) == (1, 1)
    assert (metrics["backlog_executions", "running"], metrics["backlog_executions", "queued"]) == (1, 1)
    assert metrics["execution_duration_seconds", "1"] >= 0.2
    assert metrics["execution_start_lateness_seconds", "1"] > 0
    assert len([key for key in metrics if key[0] == "heartbeat_age_seconds"]) == 3


def test_metrics_show_a_missing_scheduler_and_a_missing_worker(separate):
    separate.apply({"jobs": {"quick": QUICK}, "triggers": {"tick": {"type": "interval", "every": 1, "job": "quick"}}})
    separate.launch("web", "--port", separate.port)
    run(separate, "quick")
    wait_for(lambda: scrape(separate)[("scheduler_lateness_seconds",)] > 1)
    metrics = scrape(separate)
    assert metrics[("backlog_age_seconds",)] > 0
    assert (metrics["processes", "beat"], metrics["processes", "worker"]) == (0, 0)


def test_every_line_of_the_log_is_json_also_in_an_outage(fragile, own_postgres, redis):
    hub = fragile
    token = hub.apply(HOOKED)["tokens"]["hook"]
    hub.env["TRIGGERHUB_LOG_FORMAT"] = "json"
    hub.start()
    own_postgres.stop()
    redis.stop()
    deliver(hub, token, "one")
    wait_for(lambda: all("is held up" in process.log.read_text() for process in hub.processes))
    own_postgres.start()
    wait_for(lambda: all("goes on" in process.log.read_text() for process in hub.processes))
    assert hub.stop() == [0, 0, 0]

    for process in hub.processes:
        entries = [json.loads(line) for line in process.log.read_text().splitlines() if "is ready" not in line]
        assert {"error", "info"} <= {entry["level"] for entry in entries}
        assert all(entry.keys() >= {"time", "logger", "message"} for entry in entries)
        assert token not in process.log.read_text()
