"""What a pause, an edit or a stop must not lose."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from triggerhub.actions import kept_events
from triggerhub.ledger.archiving import archive
from triggerhub.models import Backfill
from triggerhub.models.backfill import ArchivedSlots

pytestmark = pytest.mark.django_db(transaction=True)

CHAIN = """
    jobs:
      up: {kind: command, command: ["true"], parameters: {day: {}}}
      other: {kind: command, command: ["true"], parameters: {day: {}}}
      down: {kind: command, command: ["true"], parameters: {day: {}}}
    triggers:
      t: {type: upstream, job: down, upstreams: [up], map: {day: $.arguments.day}, when: "$.arguments.day != 'sun'"}
"""
ALERT = {
    "jobs": {"alert": {"kind": "command", "command": ["true"], "parameters": {"event": {"type": "object"}}}},
    "triggers": {"alert": {"type": "event", "events": "trigger.missed", "job": "alert", "map": {"event": "$"}}},
}


def control(hub, action, name="t", status=200):
    response = hub.api.post(f"triggers/{name}/{action}")
    assert response.status_code == status, response.content
    return response.json()["message"]


def finish(hub, job, *days):
    for day in days:
        hub.run(job, day=day)
        hub.end(job)


def test_a_pause_keeps_upstream_ends_and_they_run_once_in_order(hub, monkeypatch):
    monkeypatch.setattr(kept_events, "BATCH", 2)
    hub.apply(CHAIN)
    control(hub, "disable")
    finish(hub, "up", "mon", "sun", "tue", "wed")
    assert hub.verdicts("t") == ["refused.disabled", "skipped.filtered", "refused.disabled", "refused.disabled"]
    assert "resume it first" in control(hub, "run-kept", status=409)
    assert "It kept 3 events" in control(hub, "enable")
    shown = hub.api.get("triggers/monitoring/t").json()
    assert (shown["details"]["kept"], "keeps 3 events" in shown["why"], hub.executions("down")) == (3, True, [])

    assert control(hub, "run-kept") == "Accepted 3 kept events."
    assert "keeps no events" in control(hub, "run-kept", status=409)
    assert hub.arguments("down", "day") == ["mon", "tue", "wed"]
    assert all(execution.caused_by_id for execution in hub.executions("down"))


def test_kept_events_join_by_their_key_when_they_are_run(hub):
    hub.apply(CHAIN.replace("upstreams: [up]", "upstreams: [up, other], mode: and, key: [day]"))
    finish(hub, "other", "mon")
    control(hub, "disable")
    finish(hub, "up", "tue", "mon")
    control(hub, "enable")
    control(hub, "run-kept")
    assert (hub.arguments("down", "day"), hub.trigger("t").waiting) == (["mon"], 1)


def test_a_kept_event_whose_parameter_is_gone_stays_kept_until_it_is_discarded(hub):
    hub.apply(CHAIN)
    control(hub, "disable")
    finish(hub, "up", "mon")
    job = {"kind": "command", "command": ["true"], "parameters": {"date": {"default": "today"}}}
    hub.apply({"jobs": {"down": job}, "triggers": {"t": {"type": "upstream", "job": "down", "upstreams": ["up"]}}})
    control(hub, "enable")
    assert "no longer has the parameter 'day'" in control(hub, "run-kept")
    assert (control(hub, "discard-kept"), hub.executions("down")) == ("Discarded 1 kept events.", [])


def test_a_kept_event_that_a_busy_trigger_would_skip_stays_kept(hub):
    hub.apply(CHAIN.replace("upstreams: [up]", "upstreams: [up], when_busy: skip"))
    control(hub, "disable")
    finish(hub, "up", "mon", "tue")
    control(hub, "enable")
    assert "Accepted 1 kept event. 1 could not run" in control(hub, "run-kept")
    hub.end("down")
    assert control(hub, "run-kept") == "Accepted 1 kept event."
    assert hub.arguments("down", "day") == ["mon", "tue"]


def test_the_kept_events_of_an_input_that_is_still_paused_stay_as_they_are(hub, monkeypatch):
    monkeypatch.setattr(kept_events, "BATCH", 2)
    inputs = {
        name: {"type": "upstream", "upstreams": [name], "map": {"day": "$.arguments.day"}} for name in ("up", "other")
    }
    hub.apply(CHAIN.partition("triggers:")[0])
    hub.apply({"triggers": {"t": {"type": "composite", "mode": "or", "job": "down", "triggers": inputs}}})
    control(hub, "disable")
    control(hub, "disable", "t.up")
    finish(hub, "up", "mon", "tue")
    finish(hub, "other", "wed")
    control(hub, "enable")
    assert "Accepted 1 kept event. 2 could not run" in control(hub, "run-kept")
    assert hub.verdicts("t") == [*["refused.disabled"] * 3, "queued"]
    control(hub, "enable", "t.up")
    assert control(hub, "run-kept") == "Accepted 2 kept events."


def test_kept_events_are_not_archived_while_they_can_be_run(hub, tmp_path):
    hub.apply(CHAIN)
    control(hub, "disable")
    finish(hub, "up", "mon")
    hub.advance("1m")
    archive(hub.clock.now(), tmp_path / "first.sqlite3")
    assert "It kept 1 event" in control(hub, "enable")
    assert hub.api.call("DELETE", "triggers/t").status_code == 204
    assert archive(hub.clock.now(), tmp_path / "second.sqlite3")["decisions"] == 1


@pytest.mark.parametrize(("action", "told"), [("run-kept", "run later by"), ("discard-kept", "discarded by")])
def test_the_ledger_says_what_became_of_a_kept_event(hub, action, told):
    hub.apply(CHAIN)
    control(hub, "disable")
    finish(hub, "up", "mon")
    control(hub, "enable")
    control(hub, action)
    assert hub.decisions("t")[0].message.startswith(f"Trigger 't' is paused. The event was kept, and {told} ")


def test_resuming_by_manifest_says_how_many_events_were_kept(hub):
    hub.apply(CHAIN.replace("upstreams: [up]", "upstreams: [up], enabled: false"))
    finish(hub, "up", "mon", "tue")
    assert hub.apply(CHAIN).warnings == ["triggers.t: It kept 2 events during the pause, which you can run or discard."]


def test_a_callers_event_is_not_kept(hub):
    hub.apply(CHAIN)
    control(hub, "disable")
    assert hub.fire("t", arguments={"day": "mon"}).arguments == {}
    assert control(hub, "enable") == "It is enabled."


def schedule(hub, **keys):
    trigger = {"type": "cron", "cron": "0 2 * * *", "job": "job", "map": {"day": "$.date"}} | keys
    job = {"kind": "command", "command": ["true"], "parameters": {"day": {}}}
    hub.apply({"jobs": {"job": job}, "triggers": {"t": {key: value for key, value in trigger.items() if value}}})


def days(hub):
    return [int(day[-2:]) for day in hub.arguments("job", "day")]


def live_through(hub, count):
    for _ in range(count):
        hub.advance("1d")
        hub.work()


@pytest.mark.parametrize(
    ("keys", "ran", "missed"),
    [
        ({}, [], [3]),
        ({"when_disabled": "hold"}, [4], [2]),
        ({"when_disabled": "hold", "catch_up": "all"}, [2, 3, 4], []),
    ],
)
def test_each_slot_of_a_pause_runs_or_is_missed(hub, keys, ran, missed):
    hub.apply(ALERT)
    schedule(hub, **keys)
    control(hub, "disable")
    hub.advance("3d")
    control(hub, "enable")
    hub.tick()
    hub.work()
    assert (days(hub), [event["count"] for event in hub.arguments("alert", "event")]) == (ran, missed)
    live_through(hub, 1)
    assert days(hub) == [*ran, 5]


def test_a_pause_between_two_slots_of_an_interval_costs_none(hub):
    schedule(hub, type="interval", cron=None, every="1d")
    hub.advance("23h")
    control(hub, "disable")
    hub.advance("1m")
    control(hub, "enable")
    hub.advance("59m")
    assert days(hub) == [2]


@pytest.mark.parametrize(
    ("edit", "ran", "verdict"),
    [
        ({"timezone": "Europe/Berlin"}, [2, 3, 4], "queued"),
        ({"type": "interval", "cron": None, "every": "1h"}, [2, 3, 4], "queued"),
        ({"type": "manual", "cron": None, "catch_up": None}, [], "skipped.missed"),
    ],
)
def test_an_edit_during_downtime_erases_no_slot(hub, edit, ran, verdict):
    schedule(hub, catch_up="all")
    hub.jump("3d")
    schedule(hub, **{"catch_up": "all"} | edit)
    hub.tick()
    hub.work()
    assert (days(hub), set(hub.verdicts("t"))) == (ran, {verdict})


def to_backfill(hub):
    plan = hub.api.post("triggers/t/backfill", {"start": "2027-03-01", "end": "2027-03-04", "dry_run": True}).json()
    return [int(slot[8:10]) for slot in plan["slots"]]


def test_a_backfill_repeats_no_slot_after_an_edit_of_its_time_or_an_archive(hub, tmp_path):
    schedule(hub)
    live_through(hub, 4)
    schedule(hub, cron="30 23 * * *")
    assert to_backfill(hub) == [1]
    assert archive(hub.clock.now(), tmp_path / "archive.sqlite3")["executions"] == 4
    assert to_backfill(hub) == [1]


@pytest.mark.parametrize(("zone", "first_in_utc"), [("America/Los_Angeles", 1), ("Pacific/Auckland", 28)])
def test_a_backfill_repeats_no_day_after_an_edit_of_the_zone(hub, zone, first_in_utc):
    schedule(hub)
    live_through(hub, 4)
    schedule(hub, timezone=zone)
    assert (days(hub), to_backfill(hub)) == ([2, 3, 4, 5], [first_in_utc])


def test_a_backfill_repeats_no_day_of_an_interval_that_was_paused(hub):
    schedule(hub, type="interval", cron=None, every="1d")
    live_through(hub, 2)
    control(hub, "disable")
    hub.advance("45h")
    control(hub, "enable")
    assert (days(hub), to_backfill(hub)) == ([2, 3], [1, 4])


def test_a_backfills_totals_follow_a_late_result_and_its_failed_redrive_is_a_dead_letter(hub):
    schedule(hub)
    hub.api.post("triggers/t/backfill", {"start": "2027-02-01", "end": "2027-02-01"})
    (claimed,) = hub.claim()
    hub.advance("1m")
    hub.advance("1m")
    assert Backfill.objects.get().results == {"uncertain": 1}
    hub.finish(claimed, "failed")
    assert Backfill.objects.get().results == {"failed": 1}
    hub.api.post(f"executions/{claimed.id}/redrive")
    assert hub.end(status="failed").dead_letter


@pytest.mark.parametrize("idempotent", [True, False])
def test_a_slot_that_a_shutdown_cuts_runs_again_or_is_a_dead_letter(hub, idempotent):
    schedule(hub)
    hub.apply(
        {"jobs": {"job": {"kind": "command", "command": ["true"], "parameters": {"day": {}}, "idempotent": idempotent}}}
    )
    hub.advance("1d")
    execution = hub.end(status="failed", interrupted=True)
    assert (execution.status, execution.dead_letter) == (("queued", False) if idempotent else ("failed", True))


def test_a_deleted_job_starts_no_more_retries(hub):
    hub.apply({"jobs": {"job": {"kind": "command", "command": ["false"], "retry": {"attempts": 5}}}})
    hub.run("job"), hub.run("job")
    waiting, running = hub.claim()
    hub.finish(waiting, "failed", error="Exited with code 1.")
    assert hub.api.call("DELETE", "jobs/job").status_code == 204
    hub.finish(running, "failed", error="Exited with code 1.")
    hub.jump("1h")
    assert hub.claim() == []
    ends = [(run.status, run.dead_letter, run.details["error"]) for run in hub.executions()]
    assert ends == [("failed", True, "Exited with code 1.")] * 2


def test_a_backfill_leaves_out_the_time_whose_slots_the_first_release_archived(hub, tmp_path):
    hub.apply(
        {
            "jobs": {"job": {"kind": "command", "command": ["true"]}},
            "triggers": {"t": {"type": "cron", "cron": "0 6 * * *", "job": "job"}},
        }
    )
    for day in range(4):
        hub.advance("1d")
        hub.end()
        if day == 1:
            archive(hub.clock.now(), tmp_path / "old.db")
    ArchivedSlots.objects.all().delete()  # That release wrote none.
    migration = import_module("triggerhub.migrations.0011_floods_overlaps_and_folders")
    migration.note_archived_spans(apps, SimpleNamespace(connection=connection))
    planned = hub.api.post("triggers/t/backfill", {"start": "2027-02-28", "end": "2027-03-05", "dry_run": True}).json()
    assert [slot[5:10] for slot in planned["slots"]] == ["02-28", "03-01"]
