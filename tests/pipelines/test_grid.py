import pytest
from django.core.management import call_command

from tests.pipelines.manifests import after, finish_all, job, joined, step

FEBRUARY = {"start": "2027-02-22", "end": "2027-02-28"}  # From a Monday.


@pytest.fixture
def week(hub):
    """Monday is complete, Tuesday failed at load, Wednesday lacks b, and Thursday and Friday never ran."""
    manifest = joined()
    manifest["jobs"]["mourn"] = job("day")
    manifest["triggers"]["sad"] = after("mourn", {"job": "load", "statuses": "failed"})
    manifest["triggers"]["nightly"] = {"type": "cron", "job": "a", "cron": "0 4 * * mon-fri", "map": {"day": "$.date"}}
    hub.apply(manifest)
    for day in (22, 23):
        step(hub, "b", f"2027-02-{day}", n=day)
    hub.api.post("triggers/nightly/backfill", {"start": "2027-02-22", "end": "2027-02-24"})
    for _ in range(3):
        hub.end("a", outputs={"n": 1})
    hub.end("load")
    assert backfill(hub)["results"] == {}
    hub.end("load", "failed", error="<disk> full")
    finish_all(hub)
    return hub


def backfill(hub):
    return hub.api.results("triggers/nightly/backfill")[0]


def states(hub, **query):
    return [column["state"] for column in hub.api.get("grid", job="load", **query or FEBRUARY).json()["columns"]]


def test_one_look_says_which_days_are_complete(week, admin, capsys):
    assert states(week) == ["complete", "failed", "waiting", "never_run", "never_run", "not_due", "not_due"]
    rows = {row["job"]: row for row in week.api.get("grid", job="publish", **FEBRUARY).json()["rows"]}
    assert list(rows)[:3] == ["a", "b", "load"] and rows["mourn"]["optional"]
    assert [cell["note"] for cell in rows["load"]["cells"][:3]] == ["", "<disk> full", "It waits for b."]
    assert week.api.get("grid", job="a").json()["columns"][-1] == {"value": "2027-03-01", "state": "never_run"}
    assert "1 of 5 days complete" in admin.read("/grid/", **FEBRUARY) and "<disk>" not in admin.get("/grid/").text
    call_command("grid", "load", "--from", "2027-02-22", "--to", "2027-02-23")
    assert "2027-02-23  failed" in capsys.readouterr().out
    assert week.client("admin", "other").get("grid", job="load").status_code == 404


def test_values_that_are_no_days_and_bad_ranges(hub, admin):
    assert "No job here takes one" in admin.read("/grid/")
    hub.apply(joined())
    assert "Nothing has run with such a value" in admin.read("/grid/")
    for region in ("us", '<"eu">'):
        step(hub, "a", region, n=1)
    assert states(hub, argument="day") == ["waiting", "waiting"] and '<"eu">' not in admin.get("/grid/").text
    for query in ({"argument": "dya"}, {"start": "2020-01-01", "end": "2027-01-01"}, {"start": "b", "end": "a"}):
        assert hub.api.get("grid", job="a", **query).status_code == 400
        assert "shown instead" in admin.read("/grid/", job="a", **query)


def test_a_backfill_counts_chains_and_takes_only_the_gaps(week):
    first = backfill(week)
    assert (first["status"], first["results"], first["waiting"]) == ("waiting", {"success": 1, "failed": 1}, 1)
    assert first["grid"].endswith("argument=day&start=2027-02-22&end=2027-02-24")
    for only, days in ((["failed"], ["23"]), (["missing"], ["25", "26"]), (["failed", "missing"], ["23", "25", "26"])):
        plan = week.api.post("triggers/nightly/backfill", FEBRUARY | {"only": only, "dry_run": True}).json()
        assert [slot[8:10] for slot in plan["slots"]] == days
    week.api.post("triggers/nightly/backfill", FEBRUARY | {"only": "failed"})
    week.end("a", outputs={"n": 2})
    assert backfill(week)["status"] == "running"
    assert week.end("load").arguments == {"day": "2027-02-23", "a": 2, "b": 23}
    finish_all(week)
    assert (backfill(week)["status"], backfill(week)["results"]) == ("finished", {"success": 1})
    assert states(week)[:2] == ["complete", "complete"]


def test_the_admin_counts_a_backfills_chains(week, admin):
    week.api.post("triggers/nightly/backfill", {"start": "2027-02-25", "end": "2027-02-26"})
    week.end("a", "failed")
    page = admin.read("/admin/triggerhub/backfill/")
    assert "2 of 3 ended, 1 success, 1 failed, 1 waiting" in page and "1 of 2 ended, 1 failed" in page
    assert "waiting" in page.partition("2 of 3")[0] and "finished" not in page


def test_a_backfill_whose_days_wait_for_a_person_is_not_running(hub):
    nightly = {"type": "cron", "job": "a", "cron": "0 4 * * *", "map": {"day": "$.date"}}
    jobs = {"a": job("day"), "ask": {"kind": "approval", "message": "Go?", "parameters": {"day": {}}}}
    hub.apply({"jobs": jobs, "triggers": {"nightly": nightly, "then": after("ask", "a")}})
    hub.api.post("triggers/nightly/backfill", {"start": "2027-02-22", "end": "2027-02-22"})
    hub.work()
    assert (backfill(hub)["status"], backfill(hub)["waiting"]) == ("waiting", 1)
    hub.api.post(f"executions/{hub.executions('ask')[0].id}/approve")
    assert (backfill(hub)["status"], backfill(hub)["results"]) == ("finished", {"success": 1})


def test_a_cancelled_rerun_leaves_no_day_waiting(week):
    started = week.api.post("triggers/nightly/backfill", {"start": "2027-02-22", "end": "2027-02-23", "rerun": True})
    week.api.post(f"triggers/nightly/backfill/{started.json()['id']}/cancel")
    assert week.trigger("both").waiting == 1


def test_executions_are_found_by_argument_and_time(week, admin):
    found = week.api.results("executions", argument="day=2027-02-23")
    assert sorted(run["job"] for run in found) == ["a", "b", "load", "mourn"]
    assert len(week.api.results("executions", argument="b=23")) == 1
    week.jump("1h")
    week.run("a", day="later")
    assert len(week.api.results("executions", since="2027-03-01T12:30Z")) == 1
    assert len(week.api.results("executions", until="2027-03-01T12:30Z", job="a")) == 3
    page = admin.get("/executions/", {"since": "2027-03-01 12:30", "until": "2027-03-02"})
    assert len(page.context["sheet"].rows) == 1 and 'name="until" value="2027-03-02"' in page.text
    assert week.api.get("executions", argument="day").status_code == 400


def test_a_pause_does_not_move_the_days_on_which_an_interval_was_due(hub):
    def due_days():
        columns = hub.api.get("grid", job="a", **FEBRUARY).json()["columns"]
        return [column["value"] for column in columns if column["state"] != "not_due"]

    def manifest(every):
        trigger = {"type": "interval", "job": "a", "every": every, "map": {"day": "$.date"}}
        return {"jobs": {"a": job("day")}, "triggers": {"t": trigger}}

    hub.apply(manifest("3d"))
    hub.jump("1d")
    hub.apply(manifest("2d"))  # Its slots now count from this edit, and not from its creation.
    before = due_days()
    hub.api.post("triggers/t/disable")
    assert due_days() == before != []
