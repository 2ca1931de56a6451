import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from django.db import transaction

from triggerhub.ledger import archiving
from triggerhub.ledger.archive_file import Archive, open_archive, record_of
from triggerhub.ledger.retention import archive_if_nearly_full
from triggerhub.ledger.size import count_bytes, share_used
from triggerhub.ledger.state_import import import_state
from triggerhub.ledger.verification import verify
from triggerhub.models import Decision, Execution, LedgerSize, LogPart, Trigger
from triggerhub.values.errors import Conflict, HubError, NotFound

MANIFEST = """
    jobs:
      job: {kind: command, command: [echo, hello], parameters: {note: {default: ""}}}
      alert: {kind: notify, urls: ["json://127.0.0.1:1"], message: full}
    triggers:
      t: {type: manual, job: job, when_busy: hold}
      both: {type: composite, job: job, triggers: {a: {type: manual}, b: {type: manual}}}
      alerts: {type: event, job: alert, events: [ledger.nearly_full]}
"""


@pytest.fixture
def history(hub):
    """Two executions that can go, the second of them held at first, and one of everything that must stay."""
    hub.apply(MANIFEST)
    hub.fire("t", event_id="first")
    hub.fire("t", event_id="second")
    hub.work()
    for status in ("failed", "uncertain"):
        hub.fire("t", event_id=status)
        hub.end(status=status)
    hub.fire("t", event_id="unfinished")
    hub.fire("t", event_id="held")
    hub.fire("both.a", event_id="waiting")
    return hub


def event_ids():
    return list(Decision.objects.order_by("id").values_list("event_id", flat=True))


def read(path):
    with open_archive(path) as archive:
        return [record_of(entry) for entry in archive.entries(1000)]


def test_only_finished_history_moves_and_it_reads_back_whole(history, tmp_path):
    shown = history.api.results("executions", status="success")[::-1]
    counters = history.api.get("ledger", trigger="t").json()["counters"]
    preview = archiving.preview(history.clock.now())
    assert archiving.archive(history.clock.now(), tmp_path / "a.db") == preview
    assert event_ids() == ["failed", "uncertain", "unfinished", "held", "waiting"]
    for record, execution in zip(read(tmp_path / "a.db"), shown, strict=True):
        assert record["execution"].items() >= (execution | {"log": "hello\n"}).items()
    assert history.api.get("ledger", trigger="t").json()["counters"] == counters | {"archived": 2}
    assert (LogPart.objects.count(), LedgerSize.read() in (0, count_bytes())) == (0, True)


def test_an_archived_id_is_still_a_replay_of_its_execution(history, tmp_path):
    ran = [execution.id for execution in history.executions()[:2]]
    archiving.archive(history.clock.now(), tmp_path / "a.db")
    replays = [history.fire("t", event_id=id) for id in ("first", "second")]
    assert [(replay.reason, replay.execution_id) for replay in replays] == [("replay", id) for id in ran]


def test_what_ended_after_the_time_stays_and_nothing_is_overwritten(history, tmp_path):
    assert archiving.archive(history.executions()[1].finished_at, tmp_path / "a.db")["executions"] == 1
    with pytest.raises(Conflict, match="not overwritten"):
        archiving.archive(history.clock.now(), tmp_path / "a.db")


@pytest.mark.parametrize(("owner", "step"), [(Archive, "add"), (archiving, "_keep_summaries_of")])
def test_a_crash_in_the_middle_loses_nothing(history, tmp_path, monkeypatch, owner, step):
    before, original, calls = event_ids(), getattr(owner, step), []

    def crash_the_second_time(*arguments):
        if calls.append(original(*arguments)) or len(calls) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(archiving, "BATCH", 1)
    monkeypatch.setattr(owner, step, crash_the_second_time)
    with pytest.raises(KeyboardInterrupt):
        archiving.archive(history.clock.now(), tmp_path / "a.db")
    archived = [record["event_id"] for path in tmp_path.glob("*.db") for record in read(path)]
    assert {*archived, *event_ids()} == set(before)


def test_what_the_copy_does_not_hold_exactly_is_not_removed(history, tmp_path, monkeypatch):
    add = Archive.add

    def add_badly(archive, entries, versions):
        add(
            archive,
            [entry._replace(execution="{}") if "first" in entry.decision else entry for entry in entries],
            versions,
        )

    monkeypatch.setattr(Archive, "add", add_badly)
    assert archiving.archive(history.clock.now(), tmp_path / "a.db")["decisions"] == 1
    assert event_ids()[0] == "first"


def test_an_archive_of_a_later_format_or_another_file_is_refused(history, tmp_path):
    archiving.archive(history.clock.now(), tmp_path / "a.db")
    with closing(sqlite3.connect(tmp_path / "a.db")) as file:
        file.execute("PRAGMA user_version = 2")
    (tmp_path / "b.db").write_text("not a database" * 10)
    for name, cause in (("a.db", "format 2"), ("b.db", "Cannot read"), ("c.db", "Cannot read")):
        with pytest.raises(HubError, match=cause):
            read(tmp_path / name)


def test_a_full_ledger_admits_only_alerts_until_it_is_archived(hub, settings, tmp_path):
    settings.HUB_LEDGER_MAX_BYTES, settings.HUB_HOME = 65_536, tmp_path
    hub.apply(MANIFEST.replace(", when_busy: hold", ""))
    while hub.fire("t", arguments={"note": "x" * 2000}).status == "queued":
        assert share_used() < 1.1
    stored = Decision.objects.count()
    refused = hub.api.post("triggers/t/fire")
    assert (refused.status_code, refused.json()["reason"], "Retry-After" in refused) == (503, "ledger_full", True)
    assert (Decision.objects.count(), hub.trigger("t").counters["refused.ledger_full"]) == (stored, 2)
    for _ in range(2):
        assert archive_if_nearly_full() is None  # Nothing has finished yet.
    assert hub.verdicts("alerts") == ["queued"]
    hub.finish(hub.claim())
    assert archive_if_nearly_full()["executions"] < stored
    assert (0.4 < share_used() <= 0.5, len(list(tmp_path.glob("archives/*")))) == (True, 1)
    assert hub.fire("t").status == "queued"


@pytest.mark.parametrize(
    ("rows", "damage", "problem"),
    [
        (Execution.objects.filter(event_id="first"), None, "has no execution"),
        (Decision.objects.filter(event_id="first"), None, "has no decision"),
        (Decision.objects.filter(event_id="held"), None, "counts 1 held, but the ledger holds 0"),
        (Trigger.objects.filter(name="t"), {"unfinished": 0}, "nothing is due that would release them"),
    ],
    ids=range(4),
)
def test_verify_finds_damage(history, rows, damage, problem):
    with transaction.atomic():
        rows.update(**damage) if damage else rows.delete()
        assert problem in " ".join(verify()["problems"])
        transaction.set_rollback(True)


@pytest.mark.parametrize(
    "state",
    [
        {"triggers": {"t": ["first", "old", 7, "old"]}},
        {"t": {"event_ids": ["first", "old", 7]}},
        [{"trigger": "t", "event_id": id} for id in ("first", "old", 7)],
    ],
)
def test_imported_ids_are_replays_and_uncertain_and_nothing_runs(history, tmp_path, state):
    path = tmp_path / "state.json"
    path.write_text(json.dumps(state, indent=3))
    assert import_state(path, apply=False, actor="tests")["triggers"] == {"t": {"new": 2, "already_consumed": 1}}
    assert "old" not in event_ids()
    assert Path(import_state(path, apply=True, actor="tests")["backup"]).read_bytes() == path.read_bytes()
    replay = history.fire("t", event_id="7")
    assert (replay.reason, replay.execution.status) == ("replay", "uncertain")
    assert [execution.event_id for execution in history.claim()] == ["unfinished"]


def test_a_state_file_with_an_unknown_trigger_imports_nothing(history, tmp_path):
    (tmp_path / "state.json").write_text('{"t": ["old"], "gone": ["old"]}')
    with pytest.raises(NotFound, match="gone"):
        import_state(tmp_path / "state.json", apply=True, actor="tests")
    assert "old" not in event_ids()


def test_on_a_full_ledger_slots_stay_due_and_dead_letters_can_be_redriven(history, settings):
    history.apply("triggers: {often: {type: interval, job: job, every: 1m, catch_up: all}}")
    LedgerSize.put(value=70_000)
    settings.HUB_LEDGER_MAX_BYTES = 65_536
    history.advance("2m1s")
    assert history.api.post(f"executions/{history.executions()[2].id}/redrive").json()["status"] == "queued"
    settings.HUB_LEDGER_MAX_BYTES = 1_000_000
    history.advance("2s")
    assert history.verdicts("often") == ["queued", "held.running"]
