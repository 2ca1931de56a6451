import pytest

DAILY = """
    jobs:
      extract: &job {kind: command, command: ["true"], parameters: {day: {}}}
      export: *job
      load: *job
    triggers:
      t: {type: cron, job: extract, cron: "30 0 * * *", timezone: Europe/Berlin, map: {day: $.date}}
      other: {type: cron, job: export, cron: "0 6 * * *", map: {day: $.date}}
      both: {type: upstream, job: load, mode: and, key: day, map: {day: $.arguments.day}, upstreams: [extract, export]}
"""
RANGE = {"start": "2027-02-01", "end": "2027-02-05"}
DAYS = [f"2027-02-0{day}" for day in range(1, 6)]


@pytest.fixture
def daily(hub):
    hub.apply(DAILY)
    return hub


def progress(hub):
    newest = hub.api.results("triggers/t/backfill")[0]
    return newest["status"], newest["results"]


def test_slots_run_in_order_within_their_concurrency_and_chains_follow_with_their_keys(daily):
    assert daily.api.post("triggers/t/backfill", RANGE | {"concurrency": 2}).json()["total"] == 5
    assert daily.arguments("extract", "day") == DAYS[:2]
    daily.end("extract", "failed")
    assert (daily.arguments("extract", "day"), progress(daily)) == (DAYS[:3], ("running", {"failed": 1}))
    daily.api.post("triggers/other/backfill", RANGE)
    daily.work()
    assert (sorted(daily.arguments("load", "day")), progress(daily)) == (
        DAYS[1:],
        ("finished", {"failed": 1, "success": 4}),
    )


def test_slots_that_have_run_are_left_out_unless_asked_for_and_the_future_always(daily):
    daily.advance("1d")
    daily.work()
    request = {"start": "2027-03-01", "end": "2027-12-31", "dry_run": True}
    plan = daily.api.post("triggers/t/backfill", request).json()
    assert (plan["slots"], plan["already_run"]) == (["2027-02-28T23:30:00Z"], ["2027-03-01T23:30:00Z"])
    assert daily.api.post("triggers/t/backfill", request | {"rerun": True}).json()["total"] == 2
    assert len(daily.executions("extract")) == 1


def test_a_live_slot_goes_ahead_of_a_backfill_and_cancelling_drops_only_the_rest(daily):
    backfill = daily.api.post("triggers/t/backfill", RANGE).json()
    daily.advance("12h")
    daily.end("extract")
    assert daily.arguments("extract", "day") == [DAYS[0], "2027-03-02"]
    daily.api.post(f"triggers/t/backfill/{backfill['id']}/cancel")
    daily.work()
    assert (len(daily.executions("extract")), progress(daily)) == (2, ("cancelled", {"cancelled": 4}))


def test_a_backfill_waits_out_a_daily_limit(hub):
    hub.apply(DAILY.replace("Berlin,", "Berlin, limits: {max_runs_per_day: 3},"))
    hub.api.post("triggers/t/backfill", RANGE)
    hub.work()
    assert hub.verdicts("t")[3] == "held.daily_limit"
    hub.advance("12h1s")
    hub.work()
    assert (hub.arguments("extract", "day"), progress(hub)) == (DAYS, ("waiting", {}))  # For the other input.


@pytest.mark.parametrize(
    ("name", "body", "status", "cause"),
    [
        ("t", RANGE | {"end": "2027-01-01"}, 400, "before the start"),
        ("t", RANGE | {"start": "01/02/2027"}, 400, "start: must be a date"),
        ("t", RANGE | {"start": "1990-01-01"}, 400, "more than 10,000 slots"),
        ("both", RANGE, 409, "Only a cron or interval"),
    ],
)
def test_a_backfill_that_is_refused(daily, name, body, status, cause):
    response = daily.api.post(f"triggers/{name}/backfill", body)
    assert (response.status_code, cause in response.json()["message"]) == (status, True)


def test_neither_a_delay_nor_a_callers_id_gets_in_a_backfills_way(hub):
    hub.apply(DAILY.replace("Berlin,", "Berlin, delay: 1h,"))
    hub.fire("t", event_id="slot:2027-01-31T23:30:00Z")
    hub.api.post("triggers/t/backfill", RANGE)
    hub.work()
    assert hub.arguments("extract", "day") == DAYS
