"""The command line with no hub running."""

import json
import stat

import pytest

pytestmark = pytest.mark.standalone

MANIFEST = """
    jobs:
      job:
        kind: command
        shell: echo "n=$TRIGGERHUB_ARG_N"; exit $TRIGGERHUB_ARG_N
        parameters: {n: {type: integer, default: 0}}
        limits: {timeout_ms: 9000}
    triggers:
      t: {type: manual, job: job, map: {n: $.n}}
      often: {type: interval, job: job, every: 1s, limits: {timeout_ms: 5000}}
      daily: {type: cron, job: job, cron: "@daily"}
"""


def test_init_inspect_apply_and_export(embedded):
    embedded.command("init")
    assert "not overwritten" in embedded.command("init", check=False).stderr
    assert "Every 1m" in embedded.command("inspect", "triggerhub.yaml").stdout
    assert not (embedded.folder / "home").exists()
    assert "nothing was saved" in embedded.command("apply", "triggerhub.yaml", "--dry-run").stdout
    assert "+ trigger by-hand\n4 created." in embedded.command("apply", "triggerhub.yaml").stdout
    exported = embedded.command("export").stdout
    assert embedded.command("apply", embedded.write(exported, "triggerhub.yaml"), "--prune").stdout == "No changes.\n"
    edited = embedded.command(
        "apply", embedded.write(exported.replace("every: 1m", "every: 2m"), "triggerhub.yaml")
    ).stdout
    assert edited == '~ trigger every-minute\n    every: "1m" -> "2m"\n1 changed.\n'
    assert stat.S_IMODE((embedded.folder / "home").stat().st_mode) == 0o700


def test_fire_runs_its_own_execution_and_the_ledger_shows_it(embedded):
    embedded.apply(MANIFEST)
    assert embedded.command("fire", "t", "--wait", "--event-id", "a").stdout.startswith("n=0\n")
    failed = embedded.command("fire", "t", "--event-json", '{"n": 3}', "--wait", check=False)
    assert (failed.returncode, failed.stdout, "Exited with code 3" in failed.stderr) == (1, "n=3\n", True)
    assert "It would be refused" in embedded.command("fire", "t", "--arg", "n=x", "--dry-run").stdout
    assert "Its last execution failed: Exited with code 3." in embedded.command("why", "t").stdout
    assert embedded.json("status", "--status", "failed")["triggers"][0]["name"] == "t"
    page = embedded.json("ledger", "--trigger", "t", "--limit", "1")
    assert (page["counters"]["queued"], len(embedded.json("ledger", "--after", page["next"])["results"])) == (2, 1)
    assert embedded.command("history", "t", "--csv").stdout.count("manual") == 2

    assert not embedded.json("archive", "--before", "now", "--out", "a.db")["applied"]
    assert embedded.json("archive", "--before", "now", "--out", "a.db", "--apply")["executions"] == 1
    assert embedded.json("ledger", "a.db", "--trigger", "t")["results"][0]["execution"]["log"] == "n=0\n"
    assert embedded.json("inspect", "a.db")["triggers"] == {"t": 1}
    assert embedded.json("fire", "t", "--event-id", "a")["reason"] == "replay"
    assert embedded.json("verify")["ok"]


def test_run_runs_one_schedule_and_writes_its_traces(embedded):
    embedded.apply(MANIFEST)
    assert len(embedded.json("run", "often", "--max-runs", "2", "--trace-out", "trace.json")) == 2
    traces = embedded.json("inspect", "trace.json")["traces"]
    assert [[step["step"] for step in trace["steps"]] for trace in traces] == [
        ["received", "accepted", "started", "completed"]
    ] * 2
    assert len(embedded.json("history")["results"]) == 2
    limits = {row["name"]: row["limits"] for row in embedded.json("inspect", "hub.yaml")["triggers"]}
    assert {name: own["timeout_ms"] for name, own in limits.items()} == {"t": 9000, "often": 5000, "daily": 9000}
    assert limits["t"]["max_concurrency"] == 100


def test_run_fails_when_a_slot_is_refused(embedded):
    job = {"kind": "command", "command": ["true"], "limits": {"max_runs_per_day": 1}}
    embedded.apply({"jobs": {"job": job}, "triggers": {"t": {"type": "interval", "job": "job", "every": "1s"}}})
    done = embedded.command("run", "t", "--max-runs", "5", check=False)
    assert done.returncode == 1
    assert "of 5 runs took place. A slot was refused: The job has had its 1 runs" in done.stderr


def test_backfill_and_backtest(embedded):
    embedded.apply(MANIFEST)
    days = ("--from", "2020-01-01", "--to", "2020-01-03")
    assert "3 slots would run" in embedded.command("backfill", "daily", *days, "--dry-run").stdout
    started = embedded.json("backfill", "daily", *days)
    assert embedded.json("backfill", "daily", "--cancel", started["id"])["results"] == {"cancelled": 3}
    embedded.command("fire", "t")
    assert embedded.json("backtest", "t", "--set", "delay=1m")["delayed"] == 1
    report = embedded.apply(MANIFEST.replace("type: manual,", "type: manual, delay: 1m,"), "--dry-run")
    assert report["backtests"][0]["delayed"] == 1


@pytest.mark.parametrize(
    ("arguments", "env", "message"),
    [
        (["apply", "absent.yaml"], {}, "Cannot read absent.yaml: No such file"),
        (["apply", "wrong.yaml"], {}, "wrong.yaml:1: triggers.t.job: unknown job 'gone'"),
        (["fire", "gone"], {}, "There is no trigger 'gone'"),
        (["inspect", "absent"], {}, "No such file"),
        (["worker"], {}, "need PostgreSQL and Redis"),
        (["status"], {"TRIGGERHUB_LEDGER_MAX_BYTES": "1000"}, "at least 65,536"),
        (["status"], {"TRIGGERHUB_DATABASE_URL": "postgresql://127.0.0.1:1/none"}, "The database cannot be used"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_failure_is_one_message(embedded, arguments, env, message):
    embedded.write(json.loads('{"triggers": {"t": {"type": "manual", "job": "gone"}}}'), "wrong.yaml")
    done = embedded.command(*arguments, check=False, **env)
    done.stderr = done.stderr.removeprefix(f"Made a new hub in {embedded.folder}/home/triggerhub.sqlite3.\n")
    assert (done.returncode, done.stdout, done.stderr.count("\n"), message in done.stderr) == (1, "", 1, True), (
        done.stderr
    )
