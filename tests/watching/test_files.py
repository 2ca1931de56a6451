import glob
import os
import shutil
import threading
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from triggerhub.models import Decision, PollNote
from triggerhub.runtime import poller
from triggerhub.sources.deadline import Deadline
from triggerhub.sources.stores.globs import Glob
from triggerhub.sources.stores.local import Folder
from triggerhub.triggers import file as file_trigger
from triggerhub.values.durations import parse_duration
from triggerhub.values.errors import Invalid

pytestmark = pytest.mark.django_db(transaction=True)
FILES = {"type": "file", "path": "inbox/**/*.csv", "settle": 0, "map": {"it": "$.name"}}


@pytest.fixture
def inbox(hub):
    (folder := hub.folder / "inbox").mkdir()
    return folder


@pytest.fixture
def watching(watcher, inbox):
    watcher.define(FILES)
    assert (watcher.look(), watcher.error) == ([], "")
    return watcher


def put(folder, name, text="id\n1\n", modified=None):
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    if modified:
        os.utime(path, (modified, modified))
    return path


def test_the_payload(watcher, inbox):
    names = {"path": "string", "name": "string", "size": "integer", "modified": "string", "match": "object"}
    job = {"kind": "command", "command": ["true"], "parameters": {name: {"type": kind} for name, kind in names.items()}}
    trigger = FILES | {"job": "j", "existing": "run", "pattern": r"orders_(?P<day>[\d-]+)\.csv"}
    watcher.hub.apply({"jobs": {"j": job}, "triggers": {"t": trigger | {"map": {name: f"$.{name}" for name in names}}}})
    path = put(inbox, "eu/orders_2027-01-02.csv", modified=1_700_000_000)
    put(inbox, "old_orders_2027-01-02.csv")
    watcher.look()
    assert [execution.arguments for execution in watcher.hub.executions()] == [
        {"path": str(path), "name": path.name, "size": 5}
        | {"modified": "2023-11-14T22:13:20Z", "match": {"day": "2027-01-02"}}
    ]


def test_files_with_one_time_or_an_old_one_fire_once_each(watching, inbox):
    put(inbox, "b.csv", modified=2000)
    assert watching.look() == ["b.csv"]
    put(inbox, "a.csv", modified=2000)
    put(inbox.parent, "ancient.csv", modified=1000).rename(inbox / "ancient.csv")
    assert watching.look() == ["ancient.csv", "a.csv"]
    assert watching.look() == []


def test_a_rewritten_file_fires_again_and_a_change_of_mode_does_not(watching, inbox):
    path = put(inbox, "a.csv", modified=1000)
    assert watching.look() == ["a.csv"]
    path.chmod(0o600)
    assert watching.look() == []
    put(inbox, "a.csv", "id\n2\n")
    assert watching.look() == ["a.csv"]


def test_a_slow_writer_fires_once_with_the_whole_file(watcher, inbox):
    watcher.define(FILES | {"settle": "5s", "every": "2s", "map": {"it": "$.size"}}, {"type": "integer"})
    watcher.look()
    for size in range(1, 5):
        put(inbox, "a.csv", "x" * size, modified=1000)  # Its time tells nothing.
        assert watcher.look("2s") + watcher.look("2s") == []
    assert "waits for 1 file to stay unchanged for 5s" in watcher.shown["why"]
    assert watcher.look("4s") == [4]
    assert watcher.look() == []


def test_a_file_fires_when_it_has_settled_and_not_a_whole_period_later(watcher, inbox):
    watcher.define(FILES | {"settle": "5s", "every": "1h", "existing": "run"})
    put(inbox, "a.csv")
    assert (watcher.look(), watcher.look("6s")) == ([], ["a.csv"])


def test_a_file_first_seen_while_the_clock_was_ahead_fires_after_it_is_set_back(watcher, inbox):
    watcher.define(FILES | {"settle": "5s", "existing": "run"})
    put(inbox, "a.csv")
    assert watcher.look("1d") == []
    watcher.hub.clock.time -= timedelta(days=1)
    watcher.hub.tick()  # The scheduler notices the step.
    assert (watcher.look(), watcher.look("6s")) == ([], ["a.csv"])


def test_files_that_came_in_downtime_or_a_pause_fire_afterwards(watching, inbox):
    put(inbox, "down.csv")
    assert watching.look("3d") == ["down.csv"]
    watching.hub.api.post("triggers/t/disable")
    put(inbox, "paused.csv")
    assert watching.look() == []
    watching.hub.api.post("triggers/t/enable")
    assert watching.look() == ["paused.csv"]


def test_deleting_and_a_mount_that_returns_fire_nothing(watching, inbox):
    put(inbox, "a.csv"), put(inbox, "deep/b.csv"), put(inbox, "c.csv")
    assert len(watching.look()) == 3
    (inbox / "c.csv").unlink()
    inbox.rename(away := inbox.with_name("away"))
    assert (watching.look(), watching.error) == ([], f"cannot read the folder {inbox}/: No such file or directory")
    inbox.mkdir()  # The bare mount point.
    assert (watching.look(), watching.error) == ([], "")
    shutil.copytree(away, inbox, dirs_exist_ok=True)  # The same files, with other inodes.
    assert watching.look() == []


def test_what_is_passed_over_and_awkward_names(watcher, inbox):
    watcher.define(FILES | {"path": "inbox/**", "existing": "run"})
    for name in (".a.csv", ".git/a.csv", "a.csv.tmp", "a.PART", "~$a.xlsx"):
        put(inbox, name)
    (inbox / "circle").symlink_to(inbox)
    (inbox / "nowhere").symlink_to("nowhere")
    names = ["-rf.csv", "two words.csv", "été [1]*.csv", "line\nbreak", "x" * 255]
    for name in names:
        put(inbox, name)
    assert (sorted(watcher.look()), watcher.error) == (sorted(names), "")
    (inbox / "a.csv.tmp").rename(inbox / "a.csv")
    assert watcher.look() == ["a.csv"]


def test_a_name_that_is_not_text_is_refused_on_record_and_holds_up_nothing(watching, inbox):
    put(inbox, os.fsdecode(b"caf\xe9.csv"), modified=1000), put(inbox, "b.csv")
    assert watching.look() == ["b.csv"]
    assert watching.hub.verdicts("t") == ["refused.invalid_argument", "queued"]


def test_what_is_there_at_the_start_is_one_skipped_decision(watcher, inbox):
    put(inbox, "a.csv"), put(inbox, "b.csv")
    watcher.define(FILES)
    assert watcher.look() + watcher.look() == []
    (decision,) = watcher.hub.decisions("t")
    assert (decision.counter, decision.details) == ("skipped.existing", {"count": 2})
    assert decision.message == "Skipped 2 files that existed at the start."
    put(inbox, "a.csv", "rewritten")
    assert watcher.look() == ["a.csv"]


def test_a_file_that_comes_between_saving_and_the_first_check_is_new(watcher, inbox):
    put(inbox, "before.csv")
    watcher.hub.clock.time = datetime.now(UTC)
    watcher.define(FILES)
    time.sleep(0.05)  # The kernel dates files by a coarser clock.
    put(inbox, "after.csv", modified=1000)
    assert watcher.look() == ["after.csv"]


def test_an_edit_skips_what_it_brings_into_view_and_loses_nothing(watcher, inbox):
    watcher.define(FILES | {"path": "inbox/*.csv"})
    put(inbox, "deep/old.csv")
    watcher.look()
    put(inbox, "new.csv")
    watcher.define(FILES)
    assert watcher.look() == ["new.csv"]
    watcher.define(FILES | {"path": "inbox/**", "existing": "run"})
    assert watcher.look() == []


def test_an_unchanged_look_reads_no_notes_and_writes_no_decision(watching, inbox, django_assert_num_queries):
    put(inbox, "a.csv")
    watching.look()
    watching.hub.advance("5s")
    (claim,) = watching.hub.claim_polls()
    with django_assert_num_queries(1):
        result = poller.run_poll(claim, threading.Event())
    poller.commit(result)
    assert (result.polled.notes, Decision.objects.count()) == ({}, 1)


def test_many_files_go_in_pages_and_a_lost_poll_fires_none_twice(watching, inbox, monkeypatch):
    monkeypatch.setattr(file_trigger, "PAGE", 3)
    names = [put(inbox, f"{number}.csv", modified=1000).name for number in range(10)]
    watching.hub.advance("5s")
    (lost,) = watching.hub.claim_polls()
    late = poller.run_poll(lost, threading.Event())
    assert watching.look("1m") == names
    poller.commit(late)
    assert watching.look() == []


def test_it_stops_reading_while_the_backlog_is_full(watching, inbox, settings):
    settings.HUB_MAX_BACKLOG = 1
    put(inbox, "a.csv")
    assert watching.look() == ["a.csv"]
    put(inbox, "b.csv")
    assert watching.look() == []
    assert "backlog" in watching.shown["why"]
    watching.hub.end()
    assert watching.look() == ["b.csv"]


def test_files_that_a_wrong_map_refused_fire_when_it_is_corrected(watcher, inbox):
    alert = {"type": "event", "events": "trigger.failed", "job": "alert"}
    watcher.hub.apply({"jobs": {"alert": {"kind": "command", "command": ["true"]}}, "triggers": {"alert": alert}})
    watcher.define(FILES | {"existing": "run", "map": {"it": "$.nmae"}})
    put(inbox, "a.csv", modified=1000), put(inbox, "b.csv")
    assert watcher.look() + watcher.look() == []
    assert ("$.nmae" in watcher.error, len(watcher.hub.executions("alert"))) == (True, 1)
    watcher.define(FILES | {"existing": "run"})
    assert (watcher.look(), watcher.error) == (["a.csv", "b.csv"], "")
    watcher.define(FILES)
    assert watcher.look() == []


def test_as_inputs_of_a_composite(hub, inbox):
    half = FILES | {"map": {"day": "$.match.day"}}
    inputs = {name: half | {"pattern": rf"{name}_(?P<day>\d+)\.csv"} for name in ("orders", "items")}
    job = {"kind": "command", "command": ["true"], "parameters": {"day": {"type": "string"}}}
    both = {"type": "composite", "job": "j", "key": ["day"], "cooldown_seconds": 0, "triggers": inputs}
    put(inbox, "orders_0.csv")
    hub.apply({"jobs": {"j": job}, "triggers": {"both": both}})
    for names in ([], ["orders_1.csv", "orders_2.csv", "items_0.csv"], ["items_2.csv"]):
        for name in names:
            put(inbox, name)
        hub.advance("5s")
        hub.poll()
    assert hub.arguments("j", "day") == ["2"]


def test_a_validation_checks_the_file_that_arrived_and_no_other(hub, inbox):
    hub.apply("""
        sources: {orders: {path: inbox/*.csv, settle: 0}}
        jobs:
          check:
            kind: validation
            source: orders
            parameters: {file: {type: string}}
            file: "{{ file }}"
            checks: [{unique: id}]
        triggers: {t: {type: file, job: check, settle: 0, existing: run, map: {file: $.path}}}
    """)
    put(inbox, "good [1].csv", modified=1000), put(inbox, "good 1.csv", "id\n1\n1\n")
    hub.tick()
    hub.work()
    assert [(run.status, run.outputs["row_count"]) for run in hub.executions()] == [("success", 1), ("failed", 2)]
    assert hub.perform("check", file="good [1].csv").status == "success"
    outside = put(hub.folder, "private.csv")
    for file in (str(outside), "../private.csv", f"{inbox}/../private.csv", "s3://bucket/a.csv"):
        assert "is not one of the source's files" in hub.perform("check", file=file).details["error"]
    assert "no file matches" in hub.perform("check", file="*.csv").details["error"]


def test_only_an_admin_of_the_whole_hub_may_name_a_path(watcher, inbox):
    watcher.define(FILES, sources={"orders": {"path": "inbox/*.csv"}})
    local = watcher.hub.client("admin", "default")
    trigger = {"name": "mine", "type": "file", "job": "load", "map": {"it": "$.name"}}
    assert local.post("triggers", trigger | {"path": f"{inbox}/*"}).status_code == 403
    assert local.post("triggers", trigger | {"source": "orders"}).status_code == 201


def test_removing_a_trigger_removes_its_notes(watching, inbox):
    put(inbox, "a.csv")
    watching.look()
    assert PollNote.objects.count() == 1
    assert watching.hub.api.call("DELETE", "triggers/t").status_code == 204
    assert PollNote.objects.count() == 0


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"path": "ftp://host/a.csv"}, "start with one of s3://"),
        ({"path": "sftp://me:word@host/a.csv"}, "holds a password"),
        ({"path": "s3://*/a.csv"}, "must name one bucket"),
        ({"path": "s3://b/*", "storage": {"secret": "plain"}}, "storage.secret: store it as a secret"),
        ({"path": "s3://b/*", "storage": {"secret": "{{ secrets.none }}"}}, "unknown secret"),
        ({"storage": {"key": "k"}}, "applies only to a path that is a URL"),
        ({"pattern": "("}, "not a regular expression"),
        ({"path": None}, "source: is required"),
    ],
)
def test_bad_settings(watcher, keys, cause):
    with pytest.raises(Invalid, match=cause):
        watcher.define(FILES | keys)


def test_the_walk_finds_what_the_standard_glob_does(tmp_path):
    root = tmp_path / "odd [name]"
    for folder in ("", "a/", "b/", "a/a/", "a/b/", "a/b/a/", ".h/", "a/.h/"):
        for name in ("x.csv", "y.txt", ".z.csv"):
            put(root, folder + name)

    @given(
        st.lists(st.sampled_from(["a", "b", "*", "**", "[ab]", ".h"]), max_size=4),
        st.sampled_from(["*", "*.csv", "x.csv", ".*"]),
    )
    def check(folders, name):
        own = Glob(pattern := "/".join([glob.escape(str(root)), *folders, name]))
        if Path(own.folder).is_dir():
            found = [own.folder + entry.name for entry in Folder(own, Deadline(parse_duration("1m"))).list_files()]
            expected = {path for path in glob.glob(pattern, recursive=True) if Path(path).is_file()}  # noqa: PTH207
            assert sorted(found) == sorted(expected)
            assert all(map(own.holds, found))

    check()
