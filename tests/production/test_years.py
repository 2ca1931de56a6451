"""Secrets in files, history by age, metrics, and SQLite's log."""

import sqlite3
import subprocess
from pathlib import Path

import pytest
from django.db import connection
from prometheus_client.parser import text_string_to_metric_families

from monitoring import metrics
from tests.support.servers import need
from triggerhub.config.export import export
from triggerhub.config.secrets import forget_unreadable, reencrypt
from triggerhub.ledger.retention import archive_if_old
from triggerhub.models import Secret
from triggerhub.sqlite import checkpoints
from triggerhub.sqlite.base import DatabaseWrapper

ALERTS = Path(__file__).parents[2] / "deploy/alerts.yaml"
SIMPLE = {
    "jobs": {"job": {"kind": "command", "command": ["true"]}},
    "triggers": {"t": {"type": "manual", "job": "job"}},
}


def test_a_secrets_file_is_read_at_each_use(hub, tmp_path):
    file = tmp_path / "key"
    job = {"kind": "command", "shell": 'echo "${#KEY} $KEY"', "env": {"KEY": "{{ secrets.key }}"}}
    hook = {"type": "webhook", "job": "job", "cooldown_seconds": 0, "auth": {"scheme": "token", "secret": "key"}}
    hub.apply({"secrets": {"key": {"file": str(file)}}, "jobs": {"job": job}, "triggers": {"hook": hook}})
    assert f"{file} is missing" in hub.perform("job").details["error"]
    hub.tokens["hook"] = "anything"
    refused = hub.webhook("hook", {})
    assert (refused.status_code, str(file) in refused.text) == (503, False)
    for value in ("the-first-value", "the-rotated-value"):
        file.write_text(f"{value}\n")
        log = hub.perform("job").log()
        assert (log.split()[0], value in log) == (str(len(value)), False)
        assert hub.webhook("hook", {}).status_code == 401
        hub.tokens["hook"] = value
        assert hub.webhook("hook", {}).status_code == 202
    file.unlink()
    assert (reencrypt(), forget_unreadable().changes) == (1, [])
    assert export()[0]["secrets"] == {"key": {"file": str(file)}}
    assert hub.api.patch("/api/v1/secrets/key", {"value": "typed"}, "application/json").status_code == 200
    assert Secret.objects.get().reveal() == "typed"


def test_only_an_admin_of_all_namespaces_names_a_file(hub, tmp_path):
    secret = {"name": "key", "file": str(tmp_path / "key")}
    assert hub.client("admin", "default").post("secrets", secret).status_code == 403
    assert hub.api.post("secrets", secret | {"file": "relative"}).status_code == 400
    assert hub.api.post("secrets", secret).status_code == 201


def test_history_is_archived_by_age(hub, settings, tmp_path):
    hub.apply(SIMPLE)
    hub.perform("job")
    hub.jump("29d")
    recent = hub.perform("job")
    hub.jump("3d")
    assert archive_if_old() is None
    settings.HUB_KEEP_DAYS, settings.HUB_HOME = 30, tmp_path
    assert (archive_if_old()["executions"], archive_if_old(), hub.executions()) == (1, None, [recent])
    assert len(list(tmp_path.glob("archives/*"))) == 1


def scrape(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {
        (one.name.removeprefix("triggerhub_"), *one.labels.values()): one.value for f in families for one in f.samples
    }


def test_metrics_of_jobs_and_of_removed_triggers(hub, monkeypatch):
    hub.apply(SIMPLE)
    for status in ("success", "failed"):
        hub.fire("t", force=True)
        hub.end(status=status)
    before = scrape(hub.api)
    assert before["job_last_success_timestamp_seconds", "job", "default"] == hub.job("job").last_success_at.timestamp()
    assert before["job_failures_total", "job", "default"] == before["job_failing", "job", "default"] == 1
    hub.apply({"jobs": SIMPLE["jobs"]}, prune=True)
    assert scrape(hub.api)["decisions_total", "", "queued"] == before["decisions_total", "", "queued"] == 2
    assert ("decisions_total", "", "queued") not in scrape(hub.client("viewer", "other"))

    text = hub.api.get("/metrics").text
    checked = subprocess.run([need("promtool"), "check", "metrics"], input=text, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr
    used = {word.strip("()") for word in ALERTS.read_text().replace("(", " ").split() if word.startswith("triggerhub_")}
    assert len(used) == 7 and used <= {f"triggerhub_{name}" for name, *_ in before}

    monkeypatch.setattr(metrics, "MOST_JOBS", 0)
    assert [(key, value) for key, value in scrape(hub.api).items() if "job" in key[0]] == [(("jobs_left_out",), 1)]


def test_the_alert_rules_fire(tmp_path):
    (tmp_path / "test.yaml").write_text(f"""
        rule_files: [{ALERTS}]
        tests:
          - interval: 1m
            input_series:
              - {{series: 'triggerhub_processes{{role="beat"}}', values: 1 0 0 0 0}}
              - {{series: 'triggerhub_processes{{role="web"}}', values: 1 1 1 1 1}}
            alert_rule_test:
              - eval_time: 4m
                alertname: TriggerHubRoleMissing
                exp_alerts:
                  - exp_labels: {{role: beat, severity: critical}}
                    exp_annotations: {{summary: No beat process is running.}}
    """)
    subprocess.run([need("promtool"), "test", "rules", tmp_path / "test.yaml"], check=True)


@pytest.mark.standalone
def test_on_an_old_sqlite_checkpoints_are_made_only_under_the_write_lock(db, tmp_path, monkeypatch):
    path, locked, connect = tmp_path / "old.sqlite3", [], sqlite3.connect
    options = {"init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF"}
    database = DatabaseWrapper(connection.settings_dict | {"NAME": str(path), "OPTIONS": options}, "old")
    monkeypatch.setattr(checkpoints, "IS_NEEDED", True)
    with database.cursor() as cursor:
        assert cursor.execute("PRAGMA wal_autocheckpoint").fetchone() == (0,)
        cursor.execute("CREATE TABLE blobs (data)")

        def watched(*args, **kwargs):
            with pytest.raises(sqlite3.OperationalError, match="locked"):
                (other := connect(path, timeout=0)).execute("BEGIN IMMEDIATE")
            locked.append(other.close())
            return connect(*args, **kwargs)

        monkeypatch.setattr(sqlite3, "connect", watched)
        for _ in range(20):
            cursor.execute("BEGIN")
            cursor.execute("INSERT INTO blobs VALUES (zeroblob(1000000))")
            database.commit()
            assert Path(f"{path}-wal").stat().st_size < checkpoints.LOG_BYTES + 1_100_000
        assert cursor.execute("SELECT count(*) FROM blobs").fetchone() == (20,)
    database.close()
    assert 3 <= len(locked) <= 5
