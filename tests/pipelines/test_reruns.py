from operator import itemgetter

import pytest
from django.core.management import call_command

from tests.pipelines.manifests import after, finish_all, job, joined, step


def loads(hub):
    return [itemgetter("day", "a", "b")(run.arguments) for run in hub.executions("load")]


def redrive(hub, run, **request):
    return hub.api.post(f"executions/{run.id}/redrive", request).json()


def two_days(hub, manifest=None):
    hub.apply(manifest or joined())
    runs = [
        step(hub, name, day, n=n) for n, (name, day) in enumerate(zip("abba", ["mon"] * 2 + ["tue"] * 2, strict=True))
    ]
    finish_all(hub)
    return runs


@pytest.mark.parametrize("more", [{}, {"within": "1h"}])
def test_a_join_runs_again_with_the_other_inputs_result_for_that_day(hub, more):
    a, b, *_ = two_days(hub, joined(**more))
    preview = redrive(hub, a, dry_run=True)
    assert [step["job"] for step in preview["follows"]] == ["load", "publish"]
    assert [step["execution_id"] for step in preview["reuses"]] == [str(b.id)] and not hub.claim()
    redrive(hub, a)
    hub.advance("2h")
    redrive(hub, hub.end("a", "failed"))
    hub.end("a", outputs={"n": 10})
    redrive(hub, b)
    hub.end("b", outputs={"n": 11})
    assert loads(hub)[2:] == [("mon", 10, 1), ("mon", 10, 11)] and not hub.trigger("both").waiting


def test_this_step_only_starts_nothing_and_its_result_is_used_later(hub, capsys):
    a, b, *_ = two_days(hub)
    call_command("redrive", str(b.id), "--dry-run")
    assert capsys.readouterr().out == "Starts: b\nFollows: load, publish\nReuses: a\nWithdraws: nothing\n"
    call_command("redrive", str(b.id), "--only")
    hub.end("b", outputs={"n": 11})
    assert (len(loads(hub)), hub.trigger("both").waiting) == (2, 0)
    redrive(hub, a)
    hub.end("a", outputs={"n": 10})
    assert loads(hub)[2:] == [("mon", 10, 11)]


@pytest.mark.parametrize("together", [True, False])
def test_rerunning_both_inputs_fires_once(hub, together):
    a, b, *_ = two_days(hub)
    if together:
        results = hub.api.post(
            "executions/redrive", {"ids": [str(run.id) for run in (a, b, hub.executions("load")[0])]}
        )
        assert [result["status"] for result in results.json()["results"]] == ["queued", "queued", "skipped"]
    else:
        redrive(hub, a)
        redrive(hub, b)
    hub.end("a", outputs={"n": 10})
    hub.end("b", outputs={"n": 11})
    assert loads(hub)[2:] == [("mon", 10, 11)]


def test_a_diamond_waits_for_both_new_results(hub):
    manifest = joined()
    manifest["jobs"]["start"] = job("day")
    manifest["triggers"] |= {f"to-{name}": after(name, "start") for name in "ab"}
    hub.apply(manifest)
    start = step(hub, "start", "mon")
    for n in (1, 2):
        hub.end("a", outputs={"n": n})
        hub.end("b", outputs={"n": n})
        redrive(hub, start)
        start = hub.end("start")
    assert loads(hub) == [("mon", 1, 1), ("mon", 2, 2)]


def test_a_result_that_is_being_replaced_does_not_complete_its_join(hub):
    hub.apply(joined())
    redrive(hub, step(hub, "a", "mon", n=1))
    step(hub, "b", "mon", n=2)
    hub.end("a", outputs={"n": 3})
    assert loads(hub) == [("mon", 3, 2)]


def test_inputs_of_nested_composites_are_reused_whatever_their_type(hub):
    event = {"type": "event", "events": "b", "map": {"day": "$.day", "b": "$.n"}}
    inputs = {name: after(None, name) for name in ("a", "c")}
    inputs = {name: {key: value for key, value in own.items() if key != "job"} for name, own in inputs.items()}
    inner = {"type": "composite", "key": "day", "triggers": {"a": inputs["a"], "b": event}}
    manifest = joined()
    manifest["jobs"]["c"] = job("day")
    outer = {"type": "composite", "job": "load", "key": "day", "cooldown_seconds": 0}
    manifest["triggers"]["both"] = outer | {"triggers": {"inner": inner, "c": inputs["c"]}}
    hub.apply(manifest)
    a = step(hub, "a", "mon")
    hub.api.post("events", {"type": "b", "payload": {"day": "mon", "n": 7}})
    for run in (step(hub, "c", "mon"), a):
        redrive(hub, run)
        finish_all(hub)
    assert loads(hub) == [("mon", None, 7)] * 3 and not hub.trigger("both").waiting


def test_an_approval_is_asked_for_again_rather_than_reused(hub):
    manifest = joined()
    manifest["jobs"]["b"] = {"kind": "approval", "message": "Go?", "parameters": {"day": {}}}
    manifest["triggers"]["both"] = after("load", "a", "b")
    hub.apply(manifest)
    a = step(hub, "a", "mon")
    hub.api.post(f"executions/{hub.perform('b', day='mon').id}/approve")
    assert [step["asks_for_approval"] for step in redrive(hub, a, dry_run=True)["starts"]] == [False, True]
    redrive(hub, a)
    hub.work()
    (asked,) = hub.api.results("approvals")
    assert len(loads(hub)) == 1
    hub.api.post(f"executions/{asked['id']}/approve")
    assert len(loads(hub)) == 2


@pytest.mark.parametrize("downstream", [True, False])
def test_an_open_approval_of_results_that_are_replaced_is_withdrawn(hub, admin, downstream):
    manifest = joined()
    manifest["jobs"]["publish"] = {"kind": "approval", "message": "Publish {{ day }}?", "parameters": {"day": {}}}
    hub.apply(manifest)
    for day in ("tue", "mon"):
        a = step(hub, "a", day, n=1)
        step(hub, "b", day, n=1)
        hub.work()
    tuesday, monday = (approval["id"] for approval in hub.api.results("approvals"))
    assert "Withdraws publish day=mon" in admin.read("/rerun/", id=a.id)
    redrive(hub, a, downstream=downstream)
    assert hub.api.post(f"executions/{monday}/approve").status_code == (409 if downstream else 200)
    hub.end("a", outputs={"n": 2})
    hub.work()
    open = hub.api.results("approvals")
    assert [each["message"] for each in open] == ["Publish tue?", "Publish mon?"][: 1 + downstream]
    assert open[0]["id"] == tuesday and monday not in [each["id"] for each in open]
    assert ("Stopped by a rerun by" in admin.read(f"/executions/{monday}/")) == downstream


def test_the_dialog_previews_and_acts_once(hub, admin, sign_in):
    a, *_ = two_days(hub)
    assert f"/rerun/?id={a.id}" in admin.get(f"/executions/{a.id}/").text
    assert "Starts a day=mon Then load publish Reuses b day=mon" in admin.read("/rerun/", id=a.id)
    assert sign_in("viewer").post("/rerun/", {"id": a.id, "downstream": "true"}).status_code == 403
    assert "Redrove 1 execution" in admin.send("/rerun/", id=a.id, downstream="true")
    assert "redriven already" in admin.send("/rerun/", id=a.id, downstream="true")
    assert len(hub.executions("a")) == 3
