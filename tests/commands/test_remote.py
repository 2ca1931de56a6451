"""Commands over the API."""

import json
from pathlib import Path

import pytest

from tests.support.commands import remote
from tests.support.servers import free_port
from triggerhub.management.commands import history
from triggerhub.models import AuditEntry, LogPart, Secret
from triggerhub.remote import RemoteCommand
from triggerhub.values.errors import HubError

MANIFEST = """
    jobs:
      job: {kind: command, shell: echo hello}
      next: {kind: command, shell: echo after; exit 3}
      ask: {kind: approval, message: Go on}
    triggers:
      t: {type: manual, job: job}
      then: {type: upstream, job: next, upstreams: [job]}
      heard: {type: event, job: job, events: [orders.created]}
      daily: {type: cron, job: job, cron: "@daily"}
"""


def test_operating(hub):
    hub.apply(MANIFEST)
    operator = hub.client("operator", "default")
    assert remote(operator, "pause", "t").out == "t is paused.\n"
    assert "triggerhub resume t" in remote(operator, "why", "t").out
    assert remote(operator, "resume", "t").out == "t is enabled.\n"
    assert AuditEntry.objects.get(action="disable").actor.startswith("token operator")

    assert remote(operator, "emit", "orders.created", "{}", "--event-id", "1").out.startswith("heard: queued")
    again = remote(operator, "emit", "orders.created", "{}", "--event-id", "1")
    assert (again.status, "replay" in again.out) == (0, True)
    (execution,) = hub.executions()
    assert remote(operator, "stop", execution.id).out == "It is stopped.\n"
    assert [remote(operator, "redrive", execution.id).status for _ in range(2)] == [0, 1]
    hub.work()
    assert remote(operator, "logs", "job").out == "hello\n"

    for command, status in (("approve", "success"), ("reject", "failed")):
        asked = hub.perform("ask")
        assert json.loads(remote(operator, command, asked.id, "--json").out)["status"] == status


@pytest.mark.parametrize(("choice", "executions"), [("run", 1), ("discard", 0)])
def test_resuming_with_kept_events(hub, choice, executions):
    hub.apply(MANIFEST)
    remote(hub.api, "pause", "then")
    hub.perform("job")
    assert "It keeps 1 event " in remote(hub.api, "resume", "then").out
    assert json.loads(remote(hub.api, "resume", "then", "--kept", choice, "--json").out)["kept"] == 0
    assert len(hub.executions("next")) == executions


def test_a_token_does_and_sees_only_what_its_role_allows(hub, tmp_path):
    hub.apply(MANIFEST)
    id = hub.perform("job").id
    viewer, stranger = hub.client("viewer"), hub.client("admin", "other")
    (tmp_path / "m.yaml").write_text("{}")
    changing = [["fire", "t"], ["pause", "t"], ["resume", "t"], ["redrive", id], ["stop", id], ["verify"]]
    changing += [["apply", tmp_path / "m.yaml"], ["backfill", "daily", "--from", "2020-01-01", "--to", "2020-01-02"]]
    for words in [*changing, ["emit", "orders.created"], ["token", "revoke", "admin-0"]]:
        assert "This takes the" in remote(viewer, *words).err, words
    for words in [*changing, ["why", "t"], ["logs", id], ["backtest", "t"], ["export", "--namespace", "default"]]:
        done = remote(stranger, *words)
        assert (done.status, done.out) == (1, ""), words
    for words in (["status"], ["history"], ["history", "--csv"], ["ledger"], ["export"]):
        mark = "daily" if words[0] in ("status", "export") else str(id)
        assert (mark in remote(viewer, *words).out, mark in remote(stranger, *words).out) == (True, False), words
    assert "admin-0" not in remote(stranger, "token", "list").out
    assert stranger.post("commands", {"words": ["logs", "x"], "progress": {"subject": str(id)}}).json()["exit_status"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["backup", "copy"], "only on the hub's own machine"),
        (["shell", "-c", "1"], "only on the hub's own machine"),
        (["ledger", "old.db"], "without a remote"),
        (["token", "create", "x", "--role", "admin"], "cannot make another"),
        (["statsu"], "did you mean 'status'"),
        (["history", "--limit", "0"], "must be a whole number"),
        (["token", "revoke"], "required: name"),
    ],
)
def test_what_cannot_be_done_is_one_message(hub, words, message):
    done = remote(hub.api, *words)
    assert (done.status > 0, done.out, message in done.err) == (True, "", True), done.err


def test_the_hub_reads_neither_its_own_files_nor_its_own_variables(hub, tmp_path, monkeypatch):
    monkeypatch.setenv("THE_HUBS", "private")
    (path := tmp_path / "m.yaml").write_text("secrets: {s: {env: THE_HUBS}}")
    assert hub.api.post("commands", {"words": ["apply", str(path)]}).json()["needs_paths"] == [str(path)]
    assert "THE_HUBS is not set" in hub.api.post("apply", {"files": {"m": path.read_text()}}).json()["message"]
    assert not Secret.objects.exists()


@pytest.mark.parametrize(("paths", "variables"), [(["other.yaml"], []), (["m.yaml"], ["NOT_NAMED"])])
def test_the_client_sends_only_what_was_named(tmp_path, monkeypatch, paths, variables):
    monkeypatch.chdir(tmp_path)
    for name in ("m.yaml", "other.yaml"):
        Path(name).write_text("{}")
    with pytest.raises(HubError, match=r"does not name|is not sent"):
        RemoteCommand("http://hub.invalid", "unused", ["apply", "m.yaml"])._supply(paths, variables)


def test_following_a_log_prints_each_line_once(hub):
    hub.apply(MANIFEST)
    hub.fire("t")
    (claimed,) = hub.claim()
    texts = ["one\ntw", "one\ntwo\n"]

    def write_more():
        LogPart.store([(claimed, texts.pop(0))]) if texts else hub.finish(claimed, "failed", error="Broken.")

    done = remote(hub.api, "logs", "t", "--follow", between=write_more)
    assert (done.status, done.out, "Broken." in done.err) == (1, "one\ntwo\n", True)


def test_waiting(hub):
    hub.apply(MANIFEST)
    assert remote(hub.api, "fire", "t", "--wait", between=hub.work).out.startswith("hello\nExecution ")
    days = ("--from", "2020-01-01", "--to", "2020-01-02")
    done = remote(hub.api, "backfill", "daily", *days, "--wait", between=hub.work)
    assert (done.status, "2 of 2 slots have ended, 2 failed" in done.out) == (1, True)  # At the chain's second step.


def test_following_a_chain_prints_each_execution_once(hub):
    hub.apply(MANIFEST)
    statuses = ["success", "failed"]
    done = remote(hub.api, "fire", "t", "--follow", between=lambda: hub.end(status=statuses.pop(0)))
    assert [line for line in done.out.splitlines() if line.startswith("---")] == ["--- job", "--- next"]
    assert done.err == "error: The chain failed: next ended as failed.\n"


def test_csv_comes_a_page_at_a_time(hub, monkeypatch):
    monkeypatch.setattr(history, "CSV_PAGE", 2)
    hub.apply(MANIFEST)
    ids = [str(hub.run("job").id) for _ in range(5)][::-1]
    for limit, expected in (([], ids), (["--limit", 3], ids[:3]), (["--limit", 2], ids[:2])):
        assert [row[:36] for row in remote(hub.api, "history", "--csv", *limit).out.splitlines()[1:]] == expected


def test_options_on_the_api(hub):
    for path in ("triggers", "triggers/1/fire", "events", "apply"):
        assert hub.api.options(f"/api/v1/{path}").status_code == 200


@pytest.mark.standalone
def test_the_same_output_and_no_local_home(embedded):
    made = embedded.command("apply", embedded.write(MANIFEST.replace("echo hello", "echo café")))
    assert made.stderr == f"Made a new hub in {embedded.folder}/home/triggerhub.sqlite3.\n"
    token = embedded.command("token", "create", "laptop", "--role", "admin").stdout.strip()
    embedded.start()
    laptop = {"TRIGGERHUB_TOKEN": token, "TRIGGERHUB_HOME": str(embedded.folder / "unwanted")}
    laptop |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    there = ("--remote", embedded.url)
    assert embedded.command("fire", "t", "--follow", *there, check=False, **laptop).stdout.startswith("--- job\ncafé\n")
    for words in (["export"], ["history", "--json"], ["logs", "next", "-f"], ["why", "gone"]):
        here, far = embedded.command(*words, check=False), embedded.command(*words, *there, check=False, **laptop)
        assert (far.returncode, far.stdout, far.stderr) == (here.returncode, here.stdout, here.stderr)
    for words, changed, message in (
        ([], {}, "no remote"),
        (["--remote", ""], {}, "needs the hub's address"),
        (there, {"TRIGGERHUB_TOKEN": ""}, "needs an API token"),
        (there, {"TRIGGERHUB_TOKEN": "wrong"}, "401: This token is not known"),
        (["--remote", f"http://127.0.0.1:{free_port()}"], {}, "Cannot reach"),
    ):
        assert message in embedded.command("status", *words, check=False, **laptop | changed).stderr
    assert not (embedded.folder / "unwanted").exists()


def test_pools_keys_and_maintenance(hub):
    job = {"kind": "command", "command": ["true"], "pool": "crm", "parameters": {"customer": {"default": "acme"}}}
    trigger = {"type": "manual", "job": "sync", "per": ["customer"], "cooldown_seconds": 60}
    hub.apply({"pools": {"crm": {"size": 1}}, "jobs": {"sync": job}, "triggers": {"t": trigger}})
    operator, viewer, stranger = hub.client("operator", "default"), hub.client("viewer"), hub.client("admin", "other")
    hub.fire("t")
    claimed = hub.claim()
    assert remote(viewer, "pools").out.split()[-3:] == ["1", "sync", "0"]
    hub.finish(claimed, "failed")
    (key,) = json.loads(remote(viewer, "cooldowns", "t", "acme", "--json").out)["results"]
    hold = ["maintenance", "hold", "Upgrade", "--namespace", "default"]
    release, reset = ["maintenance", "release", "--namespace", "default"], ["cooldowns", "t", "--reset", key["id"]]
    for words in (hold, release, reset):
        assert "This takes the" in remote(viewer, *words).err, words
    assert "This takes the" in remote(operator, *hold[:3]).err
    assert [remote(operator, *words).status for words in (reset, hold)] == [0, 0]
    assert "Upgrade" in remote(viewer, "maintenance").out
    assert (
        remote(stranger, "pools").out + remote(stranger, "maintenance").out == "There is no pool.\nNothing is held.\n"
    )
    assert remote(stranger, "cooldowns", "t").status == 1
    assert hub.fire("t").reason == "maintenance"
    assert remote(operator, *release).status == 0
    hub.tick()
    assert hub.verdicts("t") == ["queued", "queued"]
