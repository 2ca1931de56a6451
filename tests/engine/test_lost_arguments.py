"""An argument that was accepted reaches the job, or somebody is told why not."""

import pytest

from triggerhub.values.errors import Conflict

DEPLOY = """
jobs:
  deploy: {kind: command, command: ["true"], parameters: {NAME: {default: latest}}}
  other: {kind: command, command: ["true"], parameters: {release: {default: latest}}}
triggers:
  held: {type: manual, job: deploy, when_disabled: hold, enabled: false, map: {NAME: $.version}}
  open: {type: manual, job: deploy}
  joined:
    type: composite
    job: deploy
    key: [NAME]
    triggers: {a: {type: manual, map: {NAME: $.version}}, b: {type: manual, map: {NAME: $.version}}}
"""


def named(name):
    return DEPLOY.replace("NAME", name)


@pytest.fixture
def deploys(hub):
    hub.apply(named("version"))
    return hub


def test_a_parameter_that_a_held_event_has_cannot_be_renamed(deploys):
    deploys.fire("held", payload={"version": "4.1"})
    with pytest.raises(Conflict, match="'held' has accepted events waiting with the argument 'version'"):
        deploys.apply(named("release"))
    deploys.api.post("triggers/held/enable")
    assert deploys.arguments("deploy", "version") == ["4.1"]
    deploys.apply(named("release"))


def test_nor_can_its_trigger_be_given_a_job_without_it(deploys):
    deploys.fire("held", payload={"version": "4.1"})
    edit = {"job": "other", "map": {"version": None, "release": "$.version"}}
    assert deploys.api.call("PATCH", "triggers/held", edit).status_code == 409
    deploys.api.post("triggers/held/discard-held")
    assert deploys.api.call("PATCH", "triggers/held", edit).status_code == 200


def test_nor_can_it_be_left_as_only_the_key_of_an_open_join(deploys):
    deploys.api.call("DELETE", "triggers/held")
    deploys.fire("joined.a", payload={"version": "4.1"})
    edit = {"parameters": {"version": None, "release": {"default": "latest"}}}
    assert deploys.api.call("PATCH", "jobs/deploy", edit).status_code == 409


def test_a_parameter_that_no_waiting_event_has_can_go(deploys):
    deploys.fire("held")
    deploys.apply(named("release"))
    deploys.api.post("triggers/held/enable")
    assert deploys.arguments("deploy", "release") == ["latest"]


@pytest.mark.parametrize("trigger", ["open", "joined", None])
def test_a_redrive_is_refused_when_the_job_has_lost_a_parameter(deploys, trigger):
    deploys.fire(trigger, arguments={"version": "4.1"}) if trigger else deploys.run("deploy", version="4.1")
    letter = deploys.end(status="failed")
    deploys.api.call("DELETE", "triggers/held")
    deploys.api.call("PATCH", "jobs/deploy", {"parameters": {"version": None, "release": {"default": "latest"}}})
    refused = deploys.api.post(f"executions/{letter.id}/redrive")
    assert (refused.status_code, refused.json()["reason"]) == (422, "invalid_argument")
    assert "no longer has the parameter 'version'" in refused.json()["message"]
    assert [execution.dead_letter for execution in deploys.executions()] == [True]
