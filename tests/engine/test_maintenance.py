"""Holding a namespace or the whole hub."""

import pytest

JOB = {"kind": "command", "command": ["true"]}
MANUAL = {"type": "manual", "job": "job"}


def hold(hub, **request):
    answer = hub.api.post("maintenance", {"reason": "Moving the warehouse"} | request)
    assert answer.status_code == 200, answer.content


def release(hub, **request):
    assert hub.api.post("maintenance/release", request).status_code == 200


@pytest.mark.parametrize("timed", [False, True])
def test_events_are_kept_nothing_starts_and_the_usual_limits_apply_afterwards(hub, timed):
    job = JOB | {"retry": {"attempts": 2, "delay": "1s"}}
    hub.apply({"jobs": {"job": job}, "triggers": {"t": MANUAL | {"when_busy": "skip"}}})
    hub.fire("t")
    running = hub.claim()
    hold(hub, **{"until": "1h"} if timed else {})
    hub.finish(running, "failed")
    assert [hub.fire("t", force=force).counter for force in (False, True)] == ["held.maintenance"] * 2
    hub.run("job")
    hub.advance("59m")
    assert hub.claim() == []
    why = hub.api.get("triggers/monitoring/t").json()["why"]
    assert why.startswith("The whole hub is held for maintenance by") and "Moving the warehouse. It holds 2" in why
    hub.check_books()
    hub.advance("1m") if timed else release(hub)
    assert hub.api.results("maintenance") == []
    hub.finish(claimed := hub.claim())
    assert (len(claimed), len(hub.claim())) == (2, 1)


def test_a_namespace_is_held_alone_and_keeps_no_place_in_a_shared_pool(hub):
    hub.apply({"pools": {"p": {"size": 1}}, "jobs": {"job": JOB | {"pool": "p"}}})
    hub.apply({"namespace": "team", "jobs": {"job": JOB | {"pool": "default:p"}}})
    hold(hub, namespace="team")
    hub.apply({"namespace": "team", "jobs": {"new": JOB}, "triggers": {"t": MANUAL | {"job": "new"}}})
    assert hub.fire("team:t").counter == "held.maintenance"
    hub.run("team:job"), hub.run("job")
    assert hub.end().namespace == "default"
    hold(hub)
    release(hub)
    assert hub.claim() == []
    release(hub, namespace="team")
    assert len(hub.claim()) == 2


def test_a_wait_that_is_under_way_goes_on(hub):
    hub.apply({"jobs": {"job": JOB}})
    hub.run("job")
    hub.finish(hub.claim(), "waiting", resume={}, resume_in=0)
    hold(hub)
    assert hub.end().status == "success"


def test_nothing_is_overdue_and_no_join_expires_because_of_it(hub):
    inputs = {name: {"type": "event", "events": [name]} for name in "ab"}
    join = {"type": "composite", "job": "job", "within": "1h", "triggers": inputs}
    hourly = {"type": "interval", "every": "30m", "job": "job", "expect_every": "1h"}
    hub.apply({"jobs": {"job": JOB | {"expect_every": "1h"}}, "triggers": {"t": hourly, "join": join}})
    hub.api.post("events", {"type": "a"})
    hub.advance("31m")
    hold(hub)
    hub.advance("5h")
    release(hub)

    def late():
        return hub.trigger("t").overdue, hub.job("job").overdue, hub.verdicts("join") == ["skipped.expired"]

    hub.advance("20m")
    assert late() == (False, False, False)
    hub.advance("41m")
    assert late() == (True, True, True)


def test_keys_and_batches_wait_for_it_too(hub):
    job = JOB | {"parameters": {"customer": {}, "file": {"type": "array"}}}
    batch = {"per": ["customer"], "batch": {"size": 2, "wait": "1m", "collect": ["file"]}}
    hub.apply({"jobs": {"job": job}, "triggers": {"t": MANUAL | batch | {"arguments": {"customer": "", "file": []}}}})
    hold(hub)
    for file, customer in enumerate("aaab"):
        hub.fire("t", arguments={"customer": customer, "file": file})
    hub.advance("1h")
    assert hub.executions() == []
    hub.check_books()
    release(hub)
    assert sorted(hub.arguments("job", "file")) == [[0, 1], [2], [3]]


def test_roles_and_bad_requests(hub):
    hub.apply({"jobs": {"job": JOB}})
    operator, why = hub.client("operator", "default"), {"reason": "Why"}
    assert operator.post("maintenance", why).status_code == 403
    assert hub.client("viewer").post("maintenance", why).status_code == 403
    assert operator.post("maintenance", why | {"namespace": "default", "until": "2027-03-02"}).status_code == 200
    assert hub.client("viewer", "other").results("maintenance") == []
    assert "Namespace default is held" in hub.api.post("maintenance/release").json()["message"]
    for bad in ({"until": "soon"}, {"until": "2020-01-01"}, {"namespace": "defualt"}, {"reason": " "}):
        assert hub.api.post("maintenance", why | bad).json()["fields"].keys() == bad.keys()
