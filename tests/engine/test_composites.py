import pytest

from triggerhub.values.errors import Conflict

pytestmark = pytest.mark.django_db(transaction=True)

RELEASE = """
    jobs:
      publish: {kind: command, command: ["true"], parameters: {release: {}, by: {default: nobody}}}
    triggers:
      ready:
        type: composite
        job: publish
        mode: and
        triggers:
          approval: {type: webhook, map: {release: $.release}}
          go:
            type: composite
            mode: or
            triggers:
              hourly: {type: cron, cron: "@hourly"}
              signal: {type: event, events: [go], map: {by: $.by}}
"""


def signal(hub):
    return hub.api.post("events", {"type": "go", "payload": {"by": "ops"}}).json()["status"]


def test_inputs_of_any_type_join_through_nested_composites(hub):
    hub.apply(RELEASE)
    answer = hub.webhook("ready.approval", {"release": "v1"})
    assert (answer.status_code, answer.json()["status"], answer.json()["reason"]) == (202, "waiting", "join")
    assert signal(hub) == "queued"
    (execution,) = hub.executions()
    assert (execution.arguments, execution.trigger_name) == ({"release": "v1", "by": "ops"}, "ready")
    assert [input["input"] for input in execution.details["inputs"]] == ["approval", "go.signal"]


def test_the_cooldown_is_the_parents(hub):
    hub.apply(RELEASE)
    hub.advance("1h1s")
    hub.webhook("ready.approval", {"release": "v1"})
    hub.end()
    assert signal(hub) == "waiting"
    assert hub.webhook("ready.approval", {"release": "v2"}).json()["reason"] == "cooldown"
    hub.advance("5m")
    assert hub.arguments("publish", "release") == ["v1", "v2"]


def test_monitoring_shows_each_input_and_counts_only_the_parent(hub):
    hub.apply(RELEASE)
    signal(hub)
    details = hub.api.get("triggers/monitoring/ready").json()["details"]
    approval, go = details["sub_triggers"]
    assert (approval["fired"], approval["last_evaluation_at"], go["fired"]) == (False, None, True)
    assert [bool(node["last_evaluation_at"]) for node in go["sub_triggers"]] == [False, True]
    assert details["open_joins"][0]["missing"] == ["approval"]
    assert hub.api.get("triggers/monitoring/stats").json()["by_type"] == {"composite": 1}
    assert [row["trigger"] for row in hub.api.results("ledger", trigger="ready.go.signal")] == ["ready.go.signal"]


def test_a_disabled_composite_stops_its_inputs(hub):
    hub.apply(RELEASE)
    hub.api.post("triggers/ready/disable")
    hub.advance("2h")
    assert hub.webhook("ready.approval", {"release": "v1"}).status_code == 409
    hub.api.post("triggers/ready/enable")
    hub.advance("1h")
    assert hub.verdicts("ready") == ["refused.disabled", "skipped.missed", "waiting.join"]


def test_a_composite_can_filter_and_map_its_inputs_arguments(hub):
    hub.apply(
        """
        jobs: {job: {kind: command, command: ["true"], parameters: {release: {}}}}
        triggers:
          t:
            type: composite
            job: job
            mode: or
            cooldown_seconds: 0
            when: $.tag != 'nightly'
            map: {release: $.tag}
            triggers: {hook: {type: webhook, map: {tag: $.ref}}}
        """
    )
    for ref in ("nightly", "v1"):
        hub.webhook("t.hook", {"ref": ref})
    assert (hub.verdicts("t"), hub.arguments("job", "release")) == (["skipped.filtered", "queued"], ["v1"])


def test_firing_the_composite_by_hand_waits_for_nothing_and_firing_an_input_joins(hub):
    hub.apply(RELEASE)
    assert hub.fire("ready.approval", arguments={"release": "v1"}).status == "waiting"
    assert hub.fire("ready", arguments={"release": "v0"}).status == "queued"
    assert hub.trigger("ready").waiting == 1


def test_inputs_are_added_and_removed_with_their_parent(hub):
    hub.apply(RELEASE)
    hub.webhook("ready.approval", {"release": "v1"})
    without_clock = RELEASE.replace('hourly: {type: cron, cron: "@hourly"}', "")
    hub.apply(without_clock)
    assert hub.api.get("triggers/ready.go.hourly").status_code == 404
    assert hub.api.call("DELETE", "triggers/ready.go").status_code == 409
    with pytest.raises(Conflict, match="open joins"):
        hub.apply(without_clock.replace("approval:", "consent:"))
    assert signal(hub) == "queued"


def test_a_nested_composite_with_an_open_join_is_not_removed(hub):
    hub.apply(RELEASE.replace("mode: or", "mode: and"))
    signal(hub)
    assert hub.api.call("PATCH", "triggers/ready", {"triggers": {"go": None}}).status_code == 409


def test_the_inputs_of_a_join_that_was_held_lead_to_its_execution(hub):
    hub.apply(RELEASE.replace("mode: and", "mode: and\n        delay: 1m"))
    hub.webhook("ready.approval", {"release": "v1"}, id="a")
    signal(hub)
    hub.advance("61s")
    replay = hub.webhook("ready.approval", {"release": "v1"}, id="a").json()
    assert (replay["reason"], replay["execution_id"]) == ("replay", str(hub.executions()[0].id))


def test_a_join_that_its_composite_filters_out_is_dropped_whole_on_record(hub):
    hub.apply(RELEASE.replace("mode: and", "mode: and\n        when: $.release != 'v0'"))
    signal(hub)
    hub.webhook("ready.approval", {"release": "v0"})
    assert hub.verdicts("ready") == ["skipped.filtered"] * 2
