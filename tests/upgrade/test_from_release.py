"""What the released code stored opens whole, and what it left unfinished goes on."""

import pytest

from tests.support.live import PASSWORD
from tests.support.servers import wait_for
from tests.upgrade.released import WAREHOUSE_PASSWORD

pytestmark = pytest.mark.standalone


def as_far_as(old, new):
    """The new value without the keys that have been added since."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: as_far_as(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list):
        return [*map(as_far_as, old, new, strict=False), *new[len(old) :]]
    return new


def without_internals(value):
    """The release kept these two among the details, for the engine's own use."""
    if isinstance(value, dict):
        return {
            key: without_internals(item) for key, item in value.items() if key not in ("profiles", "early_callback")
        }
    return list(map(without_internals, value)) if isinstance(value, list) else value


def values(executions, name):
    assert {execution["status"] for execution in executions} == {"success"}
    return [execution["arguments"][name] for execution in executions]


def test_the_api_shows_everything_as_it_did(upgraded):
    before, after = upgraded.before, upgraded.after
    after["ledger"] = [decision for decision in after["ledger"] if decision["trigger"] != "stock-moved"]
    for name, shown in without_internals(before).items():
        assert as_far_as(shown, after[name]) == shown, name


def test_the_export_is_the_same(upgraded):
    exported = upgraded.json("export")
    assert exported[0]["triggers"]["any-day"].pop("key") == []  # Now it has to be said.
    assert exported == upgraded.exported


def test_the_export_applies_unchanged_and_the_old_manifest_is_told_what_it_lacks(upgraded):
    (upgraded.folder / "exported.yaml").write_text(upgraded.command("export").stdout)
    assert upgraded.json("apply", "exported.yaml")["changes"] == []
    refused = upgraded.command("apply", "hub.yaml", "--dry-run", check=False)
    assert "triggers.any-day.key: is required" in refused.stderr


def test_passwords_and_tokens_keep_their_rights(upgraded):
    assert upgraded.signs_in(PASSWORD)
    assert not upgraded.signs_in("another password")
    viewer = {"Authorization": f"Bearer {upgraded.viewer}"}
    assert [job["name"] for job in upgraded.api.get("jobs", headers=viewer).json()["results"]] == ["forecast"]
    assert upgraded.api.post("jobs/sales:forecast/run", headers=viewer).status_code == 403


def test_a_secret_reaches_its_job(upgraded):
    assert upgraded.ended(upgraded.run("reveal"))["status"] == "success"
    assert (upgraded.folder / "revealed").read_text() == WAREHOUSE_PASSWORD


def test_consumed_ids_stay_consumed(upgraded):
    for who, first in (("archived", upgraded.archived), ("kept", upgraded.kept)):
        answer = upgraded.deliver("hook", who)
        assert (answer["reason"], answer["execution_id"]) == ("replay", first["id"])
    assert upgraded.ended(upgraded.deliver("hook", "new")["execution_id"])["status"] == "success"


def test_held_events_run_in_order(upgraded):
    assert upgraded.state("resting")["cooldown_remaining_seconds"] > 3000
    upgraded.post("triggers/resting/reset-cooldown")
    assert values(upgraded.idle("resting"), "who") == ["first", "second", "third"]
    upgraded.post("triggers/paused/enable")
    assert values(upgraded.idle("paused"), "who") == ["latecomer"]


def test_open_joins_complete(upgraded):
    for day in ("Tuesday", "Monday"):
        upgraded.post("jobs/export/report", {"status": "success", "arguments": {"day": day}})
    assert values(upgraded.idle("same-day"), "day") == ["Monday"]
    assert values(upgraded.idle("any-day"), "who") == ["nobody"]
    upgraded.post("triggers/approved.approval/fire")
    assert values(upgraded.idle("approved"), "who") == ["applicant"]


def test_a_held_backfill_finishes(upgraded):
    upgraded.post("triggers/monthly/reset-cooldown")
    assert values(upgraded.idle("monthly"), "day") == ["2020-01-01", "2020-02-01", "2020-03-01"]
    (backfill,) = upgraded.get("triggers/monthly/backfill")["results"]
    assert (backfill["status"], backfill["results"]) == ("finished", {"success": 3})
    again = upgraded.post("triggers/monthly/backfill", {"start": "2020-01-01", "end": "2020-04-01", "dry_run": True})
    assert again["slots"] == ["2020-04-01T00:00:00Z"]


def test_a_backfill_leaves_out_what_was_archived(upgraded):
    days = {"start": "2020-01-01", "end": "2020-04-01", "dry_run": True}
    planned = upgraded.post("triggers/archived-days/backfill", days)
    assert [slot[:7] for slot in planned["slots"]] == ["2020-01", "2020-04"]


def test_a_trigger_that_paused_itself_still_says_why(upgraded):
    upgraded.post("triggers/gives-up/reset-cooldown")
    assert "paused itself after a failure" in upgraded.state("gives-up")["why"]


def test_a_redrive_is_not_repeated(upgraded):
    assert upgraded.api.post(f"executions/{upgraded.redriven}/redrive").status_code == 409
    script = (
        f"from triggerhub.models import Execution; print(Execution.objects.get(pk='{upgraded.redriven}').redrive_id)"
    )
    decision_id = upgraded.get(f"executions/{upgraded.dead_letter}")["decision_id"]
    assert decision_id in upgraded.command("shell", "-c", script).stdout


def test_a_running_slot_still_counts_for_its_backfill(upgraded):
    (slot,) = upgraded.history("monthly-render")
    upgraded.call_back(slot["id"], status="failed").raise_for_status()
    assert upgraded.ended(slot["id"])["dead_letter"]
    (backfill,) = upgraded.get("triggers/monthly-render/backfill")["results"]
    assert (backfill["status"], backfill["results"]) == ("running", {"failed": 1})
    assert len(upgraded.history("monthly-render")) == 2


def test_a_dead_letter_is_redriven(upgraded):
    letters = upgraded.executions(job="needs-repair", dead_letter="true")
    assert [letter["id"] for letter in letters] == [upgraded.dead_letter]
    assert upgraded.get(f"executions/{upgraded.redriven}")["details"]["redriven_as"] == upgraded.dead_letter
    (upgraded.folder / "repaired").touch()
    answer = upgraded.post(f"executions/{upgraded.dead_letter}/redrive")
    assert upgraded.ended(answer["execution_id"])["status"] == "success"
    assert upgraded.executions(job="needs-repair", dead_letter="true") == []


def test_an_old_callback_token_ends_its_wait_and_makes_room(upgraded):
    assert not upgraded.service.calls(upgraded.blocked)
    upgraded.call_back(upgraded.rendering, outputs={"pages": 2}).raise_for_status()
    assert upgraded.ended(upgraded.rendering)["outputs"] == {"ticket": 7, "pages": 2}
    upgraded.call_back(upgraded.waiting(upgraded.blocked)).raise_for_status()
    assert upgraded.ended(upgraded.blocked)["status"] == "success"


def test_waiting_executions_can_be_stopped(upgraded):
    for id in (upgraded.to_be_stopped, upgraded.retried):
        upgraded.post(f"executions/{id}/stop")
        assert upgraded.ended(id)["status"] == "stopped"


def test_a_change_that_has_fired_does_not_fire_again(upgraded):
    upgraded.check("orders-checked")
    assert len(upgraded.history("orders-checked")) == 1
    upgraded.write_rows("orders.csv", range(20))
    upgraded.check("orders-checked")
    assert [execution["status"] for execution in upgraded.idle("orders-checked")] == ["failed", "success"]


def test_a_change_in_progress_becomes_the_baseline(upgraded):
    (first,) = upgraded.history("orders-rendered")
    upgraded.call_back(first["id"]).raise_for_status()
    upgraded.write_rows("orders.csv", range(40))
    upgraded.check("orders-rendered")
    assert row_counts(upgraded.history("orders-rendered")) == [(10, 20), (20, 40)]


def test_a_change_during_the_upgrade_is_measured_from_the_old_baseline(upgraded):
    """By the check that was queued when the old version stopped."""
    assert row_counts(wait_for(lambda: upgraded.history("stock-moved"))) == [(10, 30)]


def row_counts(executions):
    changes = (change for execution in executions for change in execution["details"]["changes"])
    return [(change["baseline"], change["present"]) for change in changes if change["metric"] == "row_count"]


def test_the_archive_and_the_trace_open(upgraded):
    (entry,) = upgraded.json("ledger", "archive.sqlite3", "--trigger", "hook")["results"]
    assert (entry["event_id"], entry["execution"]["log"]) == ("archived", "Hello archived\n")
    assert upgraded.json("inspect", "archive.sqlite3")["triggers"] == {"hook": 1, "archived-days": 2}
    assert "Ended as success" in upgraded.command("inspect", f"traces/{upgraded.archived['id']}.json").stdout


def test_a_poll_goes_on_without_a_second_request(upgraded):
    upgraded.service.refreshed = True
    assert upgraded.ended(upgraded.polling)["status"] == "success"
    assert [request.path for request in upgraded.service.mock.requests].count("/refresh") == 1


def test_an_early_callback_settles_the_attempt_that_was_cut(upgraded):
    execution = upgraded.ended(upgraded.called_back_early)
    assert (execution["status"], execution["outputs"]) == ("success", {"pages": 3})


def test_old_history_can_be_archived(upgraded):
    upgraded.command("archive", "--before", "0s", "--out", "second.sqlite3", "--apply")
    (entry,) = upgraded.json("ledger", "second.sqlite3", "--event-id", "kept", "--status", "queued")["results"]
    assert entry["execution"]["log"] == "Hello kept\n"
