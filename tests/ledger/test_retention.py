import tracemalloc

import pytest

from triggerhub.engine.runs.completion import Result, finish
from triggerhub.engine.scope import unit_of_work
from triggerhub.jobs.run import Outcome
from triggerhub.ledger.archive_file import open_archive, record_of
from triggerhub.ledger.archiving import archive
from triggerhub.ledger.retention import archive_if_nearly_full
from triggerhub.ledger.size import count_bytes, share_used
from triggerhub.models import LedgerSize
from triggerhub.values.statuses import Status

MANIFEST = """
    jobs:
      noisy: {kind: command, command: ["false"], parameters: {note: {default: ""}}, retry: {attempts: 3, delay: 0s}}
    triggers:
      often: {type: interval, job: noisy, every: 1h, enabled: false}
      alert: {type: event, job: "other:quiet", events: [ledger.nearly_full], map: {note: $.message}}
    ---
    namespace: other
    jobs:
      quiet: {kind: command, command: ["true"], parameters: {note: {default: ""}}}
"""
LIMIT = 1_000_000
MEBIBYTE = 1 << 20


@pytest.fixture
def small(hub, settings, tmp_path):
    settings.HUB_LEDGER_MAX_BYTES, settings.HUB_HOME = LIMIT, tmp_path
    hub.apply(MANIFEST)
    return hub


def end(hub, status, log):
    claimed = hub.claim()
    with unit_of_work() as unit:
        finish(unit, [Result(execution, Outcome(Status(status)), log) for execution in claimed])


def fail(hub, log="", note=""):
    execution = hub.run("noisy", note=note)
    for attempt in (1, 2, 3):
        end(hub, "failed", log and f"start of {attempt}\n{log}\nend of {attempt}\n")
    return execution


def files(hub):
    return sorted(hub.folder.glob("archives/*"))


def test_dead_letters_with_long_logs_do_not_fill_the_ledger(small):
    logs = {}
    for _ in range(30):
        execution = fail(small, "x" * 30_000)
        logs[str(execution.id)] = small.api.get(f"executions/{execution.id}/log").text
        archive_if_nearly_full()
        assert share_used() < 0.8
    assert len(small.api.results("executions", job="noisy", dead_letter="true")) == 30
    assert (LedgerSize.read(), len(files(small)) <= 8) == (count_bytes(), True)
    with open_archive(files(small)[0]) as file:
        first = record_of(next(file.entries()))["execution"]
    assert first["log"] == logs[first["id"]]
    left = small.api.get(f"executions/{first['id']}/log").text
    assert (str(files(small)[0]) in left, left.endswith("end of 3\n"), len(left) < 2500) == (True, True, True)
    assert small.api.post(f"executions/{first['id']}/redrive").json()["status"] == "queued"


def test_finished_history_goes_before_any_dead_letters_log(small):
    letter = fail(small, "x" * 30_000)
    while share_used() < 0.8:
        small.run("other:quiet")
        end(small, "success", "x" * 50_000)
    archive_if_nearly_full()
    assert (share_used() <= 0.5, "start of 1" in small.api.get(f"executions/{letter.id}/log").text) == (True, True)


@pytest.fixture
def stuck(small):
    """Nearly full of dead letters' arguments, which cannot move."""
    while share_used() < 0.8:
        fail(small, note="x" * 20_000)
    archive_if_nearly_full()
    return small


def test_a_job_that_fills_the_ledger_stops_only_itself(stuck):
    assert stuck.api.post("jobs/noisy/run").json()["reason"] == "ledger_full"
    assert stuck.api.post("jobs/other:quiet/run").json()["status"] == "queued"
    assert "nothing new for: noisy." in stuck.arguments("quiet", "note")[0]
    stuck.api.post("triggers/often/enable")
    assert "ledger is full" in stuck.api.get("triggers/monitoring/often").json()["why"]
    for letter in stuck.api.results("executions", dead_letter="true")[:5]:
        stuck.api.post(f"executions/{letter['id']}/dismiss")
    archive_if_nearly_full()
    assert stuck.api.post("jobs/noisy/run").json()["status"] == "queued"


def test_a_ledger_that_stays_nearly_full_writes_few_files_and_goes_on(stuck):
    for _ in range(60):
        assert stuck.api.post("jobs/other:quiet/run").json()["status"] == "queued"
        end(stuck, "success", "x" * 4000)
        archive_if_nearly_full()
    assert 1 <= len(files(stuck)) <= 3


DOWNSTREAM = """
    jobs:
      first: {kind: command, command: ["true"], parameters: {note: {}}}
      never: {kind: command, command: ["true"], parameters: {note: {}}}
      second: {kind: command, command: ["true"], parameters: {note: {}}}
      alert: {kind: command, command: ["true"], parameters: {note: {}}}
    triggers:
      failed: {type: event, job: alert, events: [trigger.failed], map: {note: $.message}}
      after: {type: upstream, job: second, %s}
"""
FIRST = "{job: first, map: {note: $.arguments.note}}"


@pytest.mark.parametrize(
    "blocked",
    [
        f"upstreams: [{FIRST}], enabled: false",
        f"upstreams: [{FIRST}], enabled: false, when_disabled: hold",
        f"upstreams: [{FIRST}], delay: 30d",
        f"upstreams: [{FIRST}, {FIRST.replace('first', 'never')}], mode: and, key: [note]",
    ],
    ids=["kept", "paused", "delayed", "joining"],
)
def test_events_that_wait_for_a_blocked_downstream_stop_no_other_job(small, blocked):
    small.apply(DOWNSTREAM % blocked)
    for index in range(120):
        assert small.api.post("jobs/first/run", {"arguments": {"note": f"{index:08000}"}}).json()["status"] == "queued"
        small.end("first")
        archive_if_nearly_full()
    assert small.api.post("jobs/other:quiet/run").json()["status"] == "queued"
    after = small.trigger("after")
    assert (0.9 < share_used() < 1, after.counters["refused.ledger_full"] > 5) == (True, True)
    assert "It is losing events" in small.api.get("triggers/monitoring/after").json()["why"]
    assert any("Let them run, or discard them" in note for note in small.arguments("alert", "note"))


def peak_mebibytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / MEBIBYTE
    finally:
        tracemalloc.stop()


def test_archiving_holds_only_a_few_long_logs_in_memory(hub, tmp_path):
    hub.apply(MANIFEST)
    for _ in range(40):
        hub.run("other:quiet")
        end(hub, "success", "x" * MEBIBYTE)
    assert peak_mebibytes(lambda: archive(hub.clock.now(), tmp_path / "a.db")) < 30
    assert hub.executions() == []


WRITE_LOGS_AND_MEASURE = """
import tracemalloc, uuid
from pathlib import Path
from triggerhub.ledger.backup import back_up
from triggerhub.models import LogPart
for _ in range(100):
    LogPart.objects.create(execution_id=uuid.uuid7(), attempt=1, resumed=False, text="x" * 2**20)
tracemalloc.start()
print(back_up(Path("backup.db"), int)["log parts"], tracemalloc.get_traced_memory()[1] >> 20)
"""


def test_a_backup_holds_only_a_few_long_logs_in_memory(live):
    live.command("status")
    copied, mebibytes = live.command("shell", "--no-imports", "-c", WRITE_LOGS_AND_MEASURE).stdout.split()
    assert (copied, int(mebibytes) < 60) == ("100", True)


def flood(hub, job):
    """Gives the reason of the first refusal."""
    while not (answer := hub.api.post(f"jobs/{job}/run", {"arguments": {"note": "x" * 10_000}}).json())["reason"]:
        pass
    return answer["reason"]


def test_a_flood_between_two_passes_stops_only_its_own_job(small):
    while share_used() < 0.75:
        fail(small, note="x" * 20_000)
    archive_if_nearly_full()
    for _ in range(3):  # No pass gives it more room.
        assert (flood(small, "other:quiet"), 0.85 < share_used() < 0.91) == ("ledger_full", True)
        archive_if_nearly_full()
    small.apply({"jobs": {"third": {"kind": "command", "command": ["true"]}}})
    assert small.api.post("jobs/third/run").json()["status"] == "queued"
    for letter in small.api.results("executions", dead_letter="true"):
        small.api.post(f"executions/{letter['id']}/dismiss")
    archive_if_nearly_full()
    assert small.api.post("jobs/other:quiet/run").json()["status"] == "queued"


def test_a_flood_into_an_empty_ledger_leaves_room_for_others(small):
    assert (flood(small, "noisy"), share_used() < 0.85) == ("ledger_full", True)
    assert small.api.post("jobs/other:quiet/run").json()["status"] == "queued"
