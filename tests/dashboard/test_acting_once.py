"""An operator's action happens once, and on what the operator saw."""

import re

import pytest

from tests.dashboard.samples import change_orders, furnish, write_orders
from triggerhub.models import Backfill, Poll


@pytest.fixture(autouse=True)
def furnished(hub):
    furnish(hub)


def seen_on(visitor, path):
    return re.search(r'name="seen" value="([^"]+)"', visitor.get(path).content.decode())[1]


def test_a_second_redrive_must_be_asked_for(hub):
    letter = hub.perform("break")
    path = f"executions/{letter.id}/redrive"
    assert hub.api.post(path).status_code == 202
    refused = hub.api.post(path)
    assert refused.status_code == 409 and "again: true" in refused.json()["message"]
    many = {"ids": [str(letter.id)]}
    assert hub.api.post("executions/redrive", many).json()["results"][0]["status"] == "refused"
    assert len(hub.executions()) == 2
    assert hub.api.post(path, {"again": True}).status_code == 202
    assert hub.api.post("executions/redrive", many | {"again": True}).json()["results"][0]["status"] == "queued"
    assert len(hub.executions()) == 4


def test_two_operators_who_redrive_again_from_one_view_run_it_once(hub, admin):
    letter = hub.perform("break")
    admin.press("redrive", letter, on="executions")
    assert "has been redriven already" in admin.press("redrive", letter, on="executions")
    assert "Redrive again" in admin.read(f"/executions/{letter.id}/")
    seen = seen_on(admin, f"/executions/{letter.id}/")
    assert "Redrove 1 execution again." in admin.press("redrive-again", letter, on="executions", seen=seen)
    assert "has just been redriven again" in admin.press("redrive-again", letter, on="executions", seen=seen)
    assert len(hub.executions()) == 3


def test_a_dead_letter_that_another_has_resolved_is_not_redriven(hub, admin):
    letter = hub.perform("break")
    hub.api.post(f"executions/{letter.id}/resolve", {"status": "success"})
    assert "no longer a dead letter" in admin.press("redrive", letter, on="executions", dead_letter="")
    assert len(hub.executions()) == 1


def test_a_held_redrive_counts_and_is_linked_from_its_original(hub, admin):
    hub.apply("triggers: {narrow: {type: manual, job: break, cooldown_seconds: 0, limits: {max_concurrency: 1}}}")
    hub.fire("narrow")
    hub.work()
    hub.fire("narrow")
    letter = hub.executions()[0]
    assert "The redrive is held" in admin.press("redrive", letter, on="executions")
    assert hub.api.post(f"executions/{letter.id}/redrive").status_code == 409
    assert "Redriven as an event that is held" in admin.read(f"/executions/{letter.id}/")
    hub.work()
    assert admin.get(f"/executions/{letter.id}/").context["redriven_as"] == hub.executions()[2].id


def test_the_baseline_that_is_accepted_is_the_one_that_was_shown(hub, admin):
    change_orders(hub)
    shown = admin.get("/triggers/changed/").context["details"]["profile"]["id"]
    write_orders(hub.folder, 400, -20)
    hub.advance("20m")
    hub.work()
    assert "The source has changed since" in admin.press("accept", hub.trigger("changed"), part=shown)
    assert Poll.cursor_of(hub.trigger("changed")) == {"baseline": shown}
    assert hub.api.post("triggers/changed/accept-baseline", {"profile": shown + 50}).status_code == 409


def test_discarding_leaves_what_came_after_the_page_was_drawn(hub, admin):
    def arrive(name):
        hub.webhook("hook", {"who": name}, id=name)
        hub.run("extract", day=name)
        hub.end("extract")

    arrive("a"), arrive("b")
    seen = seen_on(admin, "/triggers/hook/")
    arrive("c")
    assert "Discarded 1 held event." in admin.press("discard-held", hub.trigger("hook"), seen=seen)
    assert "Nothing was discarded" in admin.press("discard-held", hub.trigger("hook"), seen=seen)
    assert (
        hub.api.post("triggers/ready/discard-joins", {"seen": seen}).json()["message"] == "Discarded 2 waiting events."
    )
    assert hub.verdicts("hook") == ["queued", "skipped.discarded", "held.running"]
    assert hub.verdicts("ready")[-1] == "waiting.join"


@pytest.mark.parametrize("status", ["", "failed", "success"])
def test_resolving_keeps_the_outputs_that_were_typed_and_the_runs_own_times(hub, admin, status):
    letter = hub.perform("break")
    hub.jump("2h")
    admin.send(f"/executions/{letter.id}/resolve/", status=status, outputs='{"rows": 5}')
    (resolved,) = hub.executions()
    assert (resolved.status, resolved.outputs) == (status or "failed", {"rows": 5})
    assert (resolved.finished_at, resolved.duration_ms) == (letter.finished_at, letter.duration_ms)


WEEK = {"start": "2026-11-02", "end": "2026-11-08", "concurrency": 7}


def test_cancelling_a_backfill_stops_its_queued_slots_and_they_can_be_run_later(hub, admin):
    hub.apply("""
        jobs: {single: {kind: command, command: ["true"], limits: {max_concurrency: 1}}}
        triggers: {daily: {type: cron, job: single, cron: "0 3 * * *"}}
    """)
    hub.api.post("triggers/daily/backfill", WEEK)
    started = hub.claim()
    said = admin.press("cancel-backfill", hub.trigger("daily"), part=Backfill.objects.get().pk)
    assert "Cancelled 6 slots of the backfill. 1 slot had started, and will run to the end." in said
    hub.finish(started)
    assert hub.claim() == []
    assert (Backfill.objects.get().status, Backfill.objects.get().results) == (
        "cancelled",
        {"success": 1, "cancelled": 6},
    )
    assert hub.api.post("triggers/daily/backfill", WEEK).json()["total"] == 6


def test_a_backfill_that_is_sent_twice_starts_once_even_as_a_rerun(hub):
    answers = [hub.api.post("triggers/nightly/backfill", WEEK | {"rerun": True}).status_code for _ in range(2)]
    assert answers == [202, 409]


def test_a_backfills_preview_is_in_the_schedules_zone_with_its_arguments(hub, admin):
    hub.apply('triggers: {east: {type: cron, job: load, cron: "0 0 * * *", timezone: Asia/Tokyo, map: {day: $.date}}}')
    page = admin.send("/triggers/east/backfill/", **WEEK)
    assert "Mon 2026-11-02 00:00 day=2026-11-02" in page and "Sun 2026-11-08 00:00 day=2026-11-08" in page
    assert hub.verdicts("east") == []
    first = hub.api.post("triggers/east/backfill", WEEK | {"dry_run": True}).json()["preview"][0]
    assert first == {"slot": "2026-11-02T00:00:00+09:00", "arguments": {"day": "2026-11-02"}, "objection": None}
