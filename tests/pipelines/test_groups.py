from datetime import timedelta
from operator import itemgetter

import pytest
from django.db.models import Q

from tests.engine.test_queries import statements
from tests.pipelines.manifests import DAY, after, fanned, finish_all, job, step
from triggerhub.ledger.archiving import archivable
from triggerhub.models import Execution
from triggerhub.values.errors import Invalid

ALERTS = {
    "jobs": {"page": job("name", ("n", "integer"), "team")},
    "triggers": {
        "alerts": {
            "type": "webhook",
            "job": "page",
            "for_each": "$.alerts",
            "map": {"name": "$.item.name", "n": "$.index", "team": "$.event.team"},
        }
    },
}


def items(hub, job="load"):
    return [run for run in hub.executions(job) if not run.is_group]


def group(hub):
    return Execution.objects.filter(progress__isnull=False).latest("id")


def alerts(*names):
    return {"team": "ops", "alerts": [{"name": name} for name in names]}


def test_two_days_fan_out_and_in_without_mixing(hub):
    hub.apply(fanned())
    step(hub, "list", "mon", tables=["x", "y", "z"])
    step(hub, "list", "tue", tables=["x", "y"])
    claimed = hub.claim()
    for run in [claimed[index] for index in (4, 2, 0, 3)]:
        hub.finish(run, outputs={"rows": "{day} {table}".format(**run.arguments)})
    assert hub.arguments("publish", "rows") == [["tue x", "tue y"]]
    assert "1 of its 3 items" in hub.api.results("executions", grouped="true", job="load")[1]["waiting_for"]
    hub.finish(claimed[1], outputs={"rows": "mon y"})
    assert hub.executions("publish")[1].arguments == {"day": "mon", "rows": ["mon x", "mon y", "mon z"]}
    assert hub.verdicts("each") == hub.verdicts("all") == ["queued", "queued"]
    assert len(hub.api.results("executions", job="load")) == len(hub.api.results("executions", trigger="each")) == 5


def test_an_empty_list_succeeds_at_once_and_can_be_rerun(hub):
    hub.apply(fanned())
    step(hub, "list", "mon", tables=[])
    assert hub.api.post(f"executions/{group(hub).id}/redrive").status_code == 202
    assert [run.arguments for run in hub.executions("publish")] == [{"day": "mon", "rows": []}] * 2


def test_a_retry_is_no_end_and_redriven_items_complete_the_group_once(hub):
    manifest = fanned(retry={"attempts": 2}, limits={"max_concurrency": 1})
    manifest["jobs"]["mourn"] = job("day")
    manifest["triggers"]["failed"] = after("mourn", {"job": "load", "wait": "all", "statuses": "failed"})
    hub.apply(manifest)
    step(hub, "list", "mon", tables=["x", "y", "z"])
    hub.end("load", outputs={"rows": 1})
    for _ in range(4):
        assert not group(hub).finished
        hub.jump("5s")
        hub.end("load", "failed")
    assert (group(hub).status, group(hub).dead_letter, len(hub.executions("mourn"))) == ("failed", False, 1)
    _, second, third = items(hub)
    hub.api.post(f"executions/{third.id}/redrive")
    hub.end("load", outputs={"rows": 3})
    assert (hub.executions("publish"), len(hub.executions("mourn"))) == ([], 1)
    hub.api.post(f"executions/{second.id}/resolve", {"status": "success", "outputs": {"rows": 2}})
    assert hub.arguments("publish", "rows") == [[1, 2, 3]]


def test_a_group_is_stopped_as_a_whole_and_a_redrive_runs_what_is_left(hub):
    hub.apply(fanned())
    step(hub, "list", "mon", tables=["x", "y", "z"])
    hub.end("load", outputs={"rows": 1})
    stopped = hub.api.post(f"executions/{group(hub).id}/stop").json()
    assert (stopped["status"], stopped["items"]) == ("failed", {"total": 3, "ended": 3, "success": 1, "failed": 2})
    assert [hub.api.post(f"executions/{group(hub).id}/redrive").status_code for _ in range(2)] == [202, 409]
    hub.finish(hub.claim(), outputs={"rows": 2})
    assert hub.arguments("publish", "rows") == [[1, 2, 2]]
    hub.api.post(f"executions/{group(hub).id}/redrive")
    assert [run.arguments["table"] for run in items(hub)] == list("xyzyzxyz")


def test_a_webhooks_items_are_one_firing_for_cooldown_and_replay(hub):
    hub.apply(ALERTS)
    for id, names in (("1", "ab"), ("1", "ab"), ("2", "cde")):
        hub.webhook("alerts", alerts(*names), id=id)
    assert hub.verdicts("alerts") == ["queued", "refused.replay", "held.running"]
    hub.end()
    assert hub.trigger("alerts").cooldown_until is None
    hub.end()
    hub.advance("301s")
    assert [itemgetter("name", "team", "n")(run.arguments) for run in items(hub, "page")][1:3] == [
        ("b", "ops", 1),
        ("c", "ops", 0),
    ]
    assert hub.api.post("triggers/alerts/backtest", {"cooldown_seconds": 10}).json()["earlier"] == 1


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (alerts("a", 7), "Item 1: Argument 'name' must be of type string"),
        ({"team": "ops", "alerts": [{"name": "a"}, {}]}, "Item 1: The event has no $.item.name"),
        ({"team": "ops"}, "no $.alerts"),
        ({"team": "ops", "alerts": "a"}, "needs a list"),
        (alerts(*"a" * 10_001), "at most 10,000"),
        (alerts(*"a" * 200) | {"team": "x" * 200_000}, "32 MiB"),
    ],
)
def test_items_are_admitted_together_or_not_at_all(hub, body, cause):
    hub.apply(ALERTS)
    answer = hub.webhook("alerts", body)
    assert (answer.status_code, hub.executions()) == (422, []) and cause in answer.json()["message"]


def test_a_group_waits_until_the_daily_limit_has_room_for_all_of_it(hub):
    hub.apply(fanned(limits={"max_runs_per_day": 3}))
    for day in ("mon", "tue"):
        step(hub, "list", day, tables=["x", "y"])
        finish_all(hub)
    assert (hub.verdicts("each"), len(items(hub))) == (["queued", "held.daily_limit"], 2)
    hub.advance("12h")
    assert len(items(hub)) == 4


def test_groups_take_part_in_keyed_joins_on_both_sides(hub):
    manifest = fanned()
    manifest["jobs"] |= {"ready": job("day"), "check": job("day")}
    manifest["triggers"]["each"] |= {"upstreams": ["list", "ready"], "mode": "and", "key": "day"}
    whole = {"job": "load", "wait": "all", "map": {"rows": "$.items[*].arguments.table"}}
    manifest["triggers"]["all"] = after("publish", whole, "check")
    hub.apply(manifest)
    step(hub, "list", "mon", tables=["x", "y"])
    ready = step(hub, "ready", "mon")
    finish_all(hub)
    step(hub, "check", "tue")
    check = step(hub, "check", "mon")
    for run in (check, ready):
        hub.api.post(f"executions/{run.id}/redrive")
        finish_all(hub)
    assert [run.arguments for run in hub.executions("publish")] == [{"day": "mon", "rows": ["x", "y"]}] * 3
    assert len(items(hub)) == 4


def test_a_plain_upstream_follows_each_item_and_wait_all_ignores_a_lone_run(hub):
    manifest = fanned()
    manifest["jobs"]["index"] = job("day")
    manifest["triggers"]["one"] = after("index", "load", map=DAY)
    hub.apply(manifest)
    step(hub, "list", "mon", tables=["x", "y"])
    hub.run("load", day="mon", table="z")
    finish_all(hub)
    assert (hub.verdicts("one"), sorted(hub.verdicts("all"))) == (["queued"] * 3, ["queued", "skipped.filtered"])


def test_a_path_that_forgets_the_event_is_refused_on_saving(hub):
    manifest = fanned()
    manifest["triggers"]["each"]["map"] = {"table": "$.item", "day": "$.arguments.day"}
    with pytest.raises(Invalid, match=r"such as \$.event.arguments.day"):
        hub.apply(manifest)


def test_a_group_stays_whole_in_the_ledger_while_an_item_needs_a_person(hub):
    hub.apply(fanned())
    step(hub, "list", "mon", tables=["x", "y"])
    hub.end("load")
    later = hub.clock.time + timedelta(days=1)
    assert {row.job_id for row in archivable(later)} == {hub.job("list").pk}
    failed = hub.end("load", "failed")
    assert not archivable(later).filter(job=hub.job("load")).exists()
    hub.api.post(f"executions/{failed.id}/dismiss")
    assert archivable(later).filter(job=hub.job("load")).count() == 3


@pytest.mark.parametrize("size", [1, 300])
def test_statements_do_not_grow_with_the_items(hub, settings, size):
    settings.HUB_LEDGER_MAX_BYTES = 0
    hub.apply(fanned())
    hub.run("list", day="mon")
    claimed = hub.claim()
    with statements(9):
        hub.finish(claimed, outputs={"tables": ["x"] * size})


def test_pages_show_a_group_as_one_row(hub, admin):
    hub.apply(fanned())
    step(hub, "list", "mon", tables=["x", "y", "z"])
    hub.end("load")
    failed = hub.end("load", "failed", error="no such table")
    for path in ("/executions/", "/jobs/load/", "/triggers/each/"):
        text = admin.read(path)
        assert "1 of 3 items succeeded 1 failed" in text and "table=x" not in text
    assert "table=y no such table" in admin.read(f"/executions/{group(hub).id}/")
    assert "a group , as item 1" in admin.read(f"/executions/{failed.id}/")
    assert "no such table" in admin.read("/dead-letters/") and "all items" in admin.read("/pipeline/")


def test_a_group_takes_no_place_in_its_items_pool(hub):
    hub.apply(fanned(pool="one") | {"pools": {"one": {"size": 1}}})
    step(hub, "list", "mon", tables=["x", "y"])
    step(hub, "list", "tue", tables=["z"])
    for table in "xyz":
        (claimed,) = hub.claim(wanted=Q(job_name="load"))
        assert claimed.arguments["table"] == table
        hub.finish(claimed, outputs={"rows": table})
    assert hub.arguments("publish", "rows") == [["x", "y"], ["z"]]


def test_a_debounce_fans_out_only_the_newest_list(hub):
    hub.apply(ALERTS | {"triggers": {"alerts": ALERTS["triggers"]["alerts"] | {"debounce": "30s"}}})
    hub.webhook("alerts", alerts("old", "older", "oldest"))
    hub.webhook("alerts", alerts("new", "newer"))
    assert hub.executions() == []
    hub.advance("31s")
    assert [run.arguments["name"] for run in items(hub, "page")] == ["new", "newer"]
    finish_all(hub)
    assert (group(hub).status, hub.verdicts("alerts")) == ("success", ["skipped.superseded", "queued"])


def test_pages_say_each_thing_about_a_group_once(hub, admin):
    hub.apply(fanned())
    step(hub, "list", "mon", tables=["a"])
    hub.end("load", "failed", error="KeyError: 'id'", details={"last_line": "KeyError: 'id'"})
    assert admin.read("/executions/", job="load").count("day=mon") == 1
    letters = admin.read("/dead-letters/")
    assert letters.count("KeyError") == 1 and "upstream each" in letters
    assert hub.executions("load")[-1].failure == "KeyError: 'id'. Arguments: day=mon table=a."
    assert "edge conditional" not in admin.get("/pipeline/").text
