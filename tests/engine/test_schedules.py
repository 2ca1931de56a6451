from datetime import timedelta

import pytest

from tests.support.hub import START
from triggerhub.engine.timers.scheduler import Scheduler
from triggerhub.models import Trigger

JOB = {"kind": "command", "command": ["true"], "parameters": {"at": {}}}


def schedule(hub, **keys):
    trigger = {"type": "interval", "every": "1m"} if "cron" not in keys else {"type": "cron"}
    hub.apply(
        {"jobs": {"job": JOB}, "triggers": {"t": trigger | {"job": "job", "map": {"at": "$.scheduled_time"}} | keys}}
    )


def minutes(hub):
    return [int(at[14:16]) for at in hub.arguments("job", "at")]


def test_slots_do_not_drift_when_they_are_seen_late(hub):
    schedule(hub, when_busy="allow")
    for _ in range(3):
        hub.jump("61s")
        hub.tick()
    assert hub.arguments("job", "at") == [f"2027-03-01T12:0{minute}:00Z" for minute in (1, 2, 3)]


def test_a_slots_payload_is_in_the_triggers_zone(hub):
    job = {"kind": "command", "command": ["true"], "parameters": {"slot": {"type": "object"}}}
    trigger = {"type": "cron", "job": "job", "cron": "30 0 * * *", "timezone": "Europe/Berlin", "map": {"slot": "$"}}
    hub.apply({"jobs": {"job": job}, "triggers": {"t": trigger}})
    hub.advance("1d")
    hub.end()
    hub.advance("1d")
    first, second = hub.arguments("job", "slot")
    assert first["last_success_time"] is None
    assert second == {
        "scheduled_time": "2027-03-03T00:30:00+01:00",
        "previous_time": "2027-03-02T00:30:00+01:00",
        "last_success_time": "2027-03-02T00:30:00+01:00",
        "date": "2027-03-03",
        "previous_date": "2027-03-02",
        "hour": "2027-03-03T00",
        "week": "2027-W09",
        "month": "2027-03",
    }


@pytest.mark.parametrize("timing", [{}, {"cron": "* * * * *"}])
@pytest.mark.parametrize(
    ("catch_up", "ran", "missed"), [("latest", [5], [4]), ("none", [], [5]), ("all", [1, 2, 3, 4, 5], [])]
)
def test_catching_up_after_downtime(hub, timing, catch_up, ran, missed):
    schedule(hub, catch_up=catch_up, **timing)
    hub.jump("5m30s")
    hub.tick()
    while claimed := hub.claim():
        assert len(claimed) == 1
        hub.finish(claimed)
    assert minutes(hub) == ran
    assert [decision.details["count"] for decision in hub.decisions("t") if decision.reason == "missed"] == missed
    hub.advance("30s")
    assert minutes(hub) == [*ran, 6]


def test_a_long_catch_up_is_fed_in_parts_and_drops_nothing(hub):
    schedule(hub, catch_up="all", every="1s")
    hub.jump("1h")
    hub.tick()
    trigger = hub.trigger("t")
    assert trigger.held < 1500
    assert trigger.next_slot == START + timedelta(seconds=trigger.held + 2)


def test_a_schedule_keeps_its_latest_slot_during_a_long_run_and_is_overdue(hub):
    schedule(hub)
    hub.advance("3m1s")
    assert hub.verdicts("t") == ["queued", "skipped.superseded", "held.running"]
    assert hub.trigger("t").overdue
    hub.end()
    assert (minutes(hub), hub.trigger("t").overdue) == ([1, 3], False)


def test_a_slot_past_a_daily_limit_is_refused(hub):
    schedule(hub, when_busy="allow", limits={"max_runs_per_day": 1})
    hub.advance("2m1s")
    assert hub.verdicts("t") == ["queued", "refused.daily_limit"]


def test_a_trigger_that_is_enabled_again_starts_from_now(hub):
    schedule(hub, catch_up="all")
    hub.api.post("triggers/t/disable")
    hub.advance("10m20s")
    hub.api.post("triggers/t/enable")
    hub.advance("61s")
    assert hub.arguments("job", "at") == ["2027-03-01T12:11:20Z"]


def test_jitter_spreads_starts_and_keeps_the_slots(hub):
    trigger = {"type": "cron", "job": "job", "cron": "0 * * * *", "jitter": "10m", "map": {"at": "$.scheduled_time"}}
    hub.apply({"jobs": {"job": JOB}, "triggers": {f"t{n}": trigger for n in range(20)}})
    hub.advance("1h10m")
    assert hub.arguments("job", "at") == ["2027-03-01T13:00:00Z"] * 20
    assert len({execution.created_at.minute for execution in hub.executions()}) > 4


def test_a_second_scheduler_changes_nothing(hub):
    schedule(hub, when_busy="allow")
    hub.jump("61s")
    due = [hub.trigger("t").pk]
    second = Scheduler()
    hub.tick()
    second.tick()
    second._attend_all(due)  # As if it had read the list before the first one wrote.
    assert minutes(hub) == [1]


def test_a_trigger_that_throws_cannot_stop_the_others(hub):
    trigger = {"type": "cron", "job": "job", "cron": "* * * * *", "map": {"at": "$.scheduled_time"}}
    hub.apply({"jobs": {"job": JOB}, "triggers": {"broken": trigger, "t": trigger}})
    spec = hub.trigger("broken").spec
    Trigger.objects.filter(name="broken").update(spec=spec.replace("{", '{"timezone": "Gone/Away", ', 1))
    hub.advance("61s")
    assert minutes(hub) == [1]
    assert "Gone/Away" in hub.trigger("broken").error
    assert [row["name"] for row in hub.api.results("triggers/monitoring", status="failed")] == ["broken"]
    Trigger.objects.filter(name="broken").update(spec=spec)


def test_preview(hub):
    request = {"cron": "30 2 * * *", "timezone": "America/New_York", "after": "2027-03-13T08:00:00Z", "count": 2}
    answer = hub.api.post("schedules/preview", request).json()
    assert (answer["next"], answer["description"]) == (["2027-03-14T07:00:00Z", "2027-03-15T06:30:00Z"], "At 02:30")
    assert "skip 02:30" in answer["warnings"][0]
    refused = hub.api.post("schedules/preview", {"cron": "0 0 30 2 *"})
    assert (refused.status_code, refused.json()["fields"]) == (400, {"cron": "'0 0 30 2 *' never fires"})
