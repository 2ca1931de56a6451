import pytest

from triggerhub.config.export import export
from triggerhub.models import Trigger
from triggerhub.values.errors import Invalid

JOBS = """
jobs:
  extract: {kind: external, parameters: {day: {}}}
  export: {kind: external, parameters: {day: {}}}
  clean: {kind: external}
  load: {kind: command, command: ["true"]}
triggers:
"""
UPSTREAM = "  both: {type: upstream, job: load, mode: and, upstreams: [extract, export]KEY}"
COMPOSITE = (
    "  both: {type: composite, job: load, triggers: "
    "{a: {type: upstream, upstreams: [extract]}, b: {type: upstream, upstreams: [export]}}KEY}"
)
NESTED = (
    "  both: {type: composite, job: load, mode: or, triggers: "
    "{a: {type: upstream, mode: and, upstreams: [extract, export]KEY}}}"
)
JOINS = pytest.mark.parametrize("join", [UPSTREAM, COMPOSITE, NESTED], ids=["upstream", "composite", "nested"])


@JOINS
def test_jobs_that_share_a_parameter_need_a_key_or_an_empty_one(hub, join):
    with pytest.raises(Invalid, match=r"both\.(triggers\.a\.)?key: .*'day'.*key: \[day\].*key: \[\]"):
        hub.apply(JOBS + join.replace("KEY", ""))
    hub.apply(JOBS + join.replace("KEY", ", key: []"))
    assert hub.apply(export()).changes == []


@pytest.mark.parametrize("edit", [("export]", "clean]"), ("mode: and", "mode: or")])
def test_no_key_is_needed_where_runs_cannot_be_mispaired(hub, edit):
    assert hub.apply(JOBS + UPSTREAM.replace("KEY", "").replace(*edit)).changes


def test_a_job_cannot_gain_a_shared_parameter_behind_a_join_without_a_key(hub):
    hub.apply(JOBS + UPSTREAM.replace("KEY", "").replace("export]", "clean]"))
    refused = hub.api.call("PATCH", "jobs/clean", {"parameters": {"day": {}}})
    assert (refused.status_code, list(refused.json()["fields"])) == (400, ["triggers.both.key"])
    assert hub.api.call("PATCH", "jobs/clean", {"parameters": {"region": {}}}).status_code == 200


@JOINS
def test_a_join_stored_without_a_key_goes_on_and_can_be_edited(hub, join):
    hub.apply(JOBS + join.replace("KEY", ", key: []"))
    for trigger in Trigger.objects.all():
        released = trigger.spec.replace(', "key": []', "").replace(', "$version": 2', "")
        assert '"key"' not in released
        Trigger.objects.filter(pk=trigger.pk).update(spec=released)
    assert hub.apply(export()).changes == []
    assert hub.api.call("PATCH", "jobs/load", {"description": "Loads."}).status_code == 200
    assert hub.api.call("PATCH", "triggers/both", {"description": "Joins."}).status_code == 200
    for job, day in (("extract", "Monday"), ("export", "Tuesday")):
        hub.api.post(f"jobs/{job}/report", {"status": "success", "arguments": {"day": day}})
    assert len(hub.executions("load")) == 1
