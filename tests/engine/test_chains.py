import pytest

from triggerhub.triggers.upstream import UpstreamTrigger
from triggerhub.values.errors import Conflict

pytestmark = pytest.mark.django_db(transaction=True)

PIPELINE = """
    jobs:
      a: &job
        kind: command
        command: ["true"]
        env: {FORMAT: parquet}
        parameters: {day: {default: mon}}
      b: *job
      load:
        kind: command
        command: ["true"]
        parameters: {day: {}, path: {default: ""}}
      alert: {kind: command, command: ["true"], parameters: {event: {type: object}}}
    triggers:
      both:
        type: upstream
        job: load
        mode: and
        key: [day]
        upstreams:
          - {job: a, map: {day: $.arguments.day, path: {path: $.outputs.path, optional: true}}}
          - {job: b, map: {day: $.arguments.day}}
      alerts: {type: event, job: alert, events: ["join.*", "trigger.*"], map: {event: $}}
"""


@pytest.fixture
def pipeline(hub):
    hub.apply(PIPELINE)
    return hub


def ran(hub, job, day="mon", status="success", **outcome):
    hub.run(job, day=day)
    return hub.end(job, status, **outcome)


def alerts(hub):
    return [event["type"] for event in hub.arguments("alert", "event")]


def test_a_failure_does_not_count_under_and(pipeline):
    ran(pipeline, "a", status="failed")
    ran(pipeline, "b")
    assert pipeline.verdicts("both") == ["skipped.filtered", "waiting.join"]
    assert not pipeline.executions("load")


def test_inputs_join_by_key_however_the_days_interleave(pipeline):
    first = ran(pipeline, "a", "mon", outputs={"path": "monday.csv"})
    ran(pipeline, "b", "tue")
    last = ran(pipeline, "b", "mon")
    (load,) = pipeline.executions("load")
    assert (load.arguments, load.caused_by_id) == ({"day": "mon", "path": "monday.csv"}, last.id)
    details = pipeline.api.get("triggers/monitoring/both").json()["details"]
    assert [input["execution_id"] for input in details["firings"][0]["inputs"]] == [str(first.id), str(last.id)]
    assert [(join["key"], join["missing"]) for join in details["open_joins"]] == [({"day": "tue"}, ["a"])]


def test_a_firing_uses_its_inputs_up(pipeline):
    for job in "abaa":
        ran(pipeline, job)
    assert len(pipeline.executions("load")) == 1
    assert pipeline.verdicts("both") == ["skipped.merged", "queued", "skipped.superseded", "waiting.join"]


def test_the_later_event_for_an_input_is_the_one_that_is_used(pipeline):
    ran(pipeline, "a", outputs={"path": "old"})
    ran(pipeline, "a", outputs={"path": "new"})
    ran(pipeline, "b")
    assert pipeline.arguments("load", "path") == ["new"]


def test_within_expires_older_inputs(hub):
    hub.apply(PIPELINE.replace("mode: and", "mode: and\n        within: 1h"))
    ran(hub, "a")
    hub.jump("61m")  # Also when no scheduler has seen it.
    ran(hub, "b")
    assert (hub.verdicts("both"), alerts(hub)) == (["skipped.expired", "waiting.join"], ["join.expired"])
    hub.advance("61m")
    assert (hub.trigger("both").waiting, alerts(hub)) == (0, ["join.expired"] * 2)


def test_a_keyed_join_is_overdue_once_after_a_day_and_can_still_complete(pipeline):
    ran(pipeline, "a")
    pipeline.advance("23h")
    ran(pipeline, "a")
    pipeline.advance("61m")
    assert pipeline.arguments("alert", "event")[0]["message"] == "The join of both for day=mon has waited a day for b."
    pipeline.advance("3d")
    ran(pipeline, "b")
    assert (alerts(pipeline), len(pipeline.executions("load"))) == (["join.overdue"], 1)


def test_an_open_join_survives_an_edit_and_a_pause_and_can_be_discarded(pipeline):
    ran(pipeline, "a", "mon")
    ran(pipeline, "a", "tue")
    pipeline.apply(PIPELINE.replace("mode: and", "mode: and\n        cooldown_seconds: 5"))
    pipeline.api.post("triggers/both/disable")
    pipeline.api.post("triggers/both/enable")
    shown = pipeline.api.get("triggers/monitoring/both").json()
    assert shown["why"].startswith("It has 2 open joins. It waits for b for day mon; it has a.")
    pipeline.api.post("triggers/both/discard-joins", {"join": shown["details"]["open_joins"][0]["id"]})
    ran(pipeline, "b", "mon")
    ran(pipeline, "b", "tue")
    assert pipeline.arguments("load", "day") == ["tue"]


def test_an_edit_that_would_strand_an_open_join_is_refused(pipeline):
    ran(pipeline, "a")
    refused = pipeline.api.call("PATCH", "triggers/both", {"mode": "or"})
    assert (refused.status_code, "open joins" in refused.json()["message"]) == (409, True)


@pytest.mark.parametrize("day", ["{type: integer}", "{enum: [tue]}"])
def test_a_job_must_still_take_the_keys_of_open_joins(pipeline, day):
    ran(pipeline, "a", "mon")
    with pytest.raises(Conflict, match="open joins"):
        pipeline.apply(PIPELINE.replace("day: {}", f"day: {day}"))
    pipeline.apply(PIPELINE.replace("day: {}", "day: {enum: [mon, tue]}"))
    ran(pipeline, "b", "mon")
    assert pipeline.arguments("load", "day") == ["mon"]


def test_a_completed_join_is_held_past_a_daily_limit(hub):
    hub.apply(PIPELINE.replace("mode: and", "mode: and\n        limits: {max_runs_per_day: 1}"))
    for job in "abab":
        ran(hub, job)
    assert hub.verdicts("both")[-1] == "held.daily_limit"


def after(hub, upstream, **keys):
    hub.apply(PIPELINE)
    created = hub.api.post(
        "triggers", {"name": "after", "type": "upstream", "job": "load", "upstreams": [upstream], **keys}
    )
    assert created.status_code == 201, created.content


@pytest.mark.parametrize("status", ["success", "failed", "stopped"])
def test_only_the_listed_statuses_fire(hub, status):
    after(hub, {"job": "a", "statuses": [status], "map": {"day": "$.status"}})
    for ended in ("success", "failed", "stopped"):
        ran(hub, "a", status=ended)
    assert hub.arguments("load", "day") == [status]


def test_three_events_during_a_run_are_all_handled_and_no_fourth(hub):
    after(hub, {"job": "a", "map": {"day": "$.arguments.day"}}, when_busy="hold")
    for day in "0123":
        ran(hub, "a", day)
    hub.work()
    assert hub.arguments("load", "day") == list("0123")


def test_a_new_trigger_ignores_older_events(pipeline):
    ran(pipeline, "a")
    after(pipeline, "a", arguments={"day": "x"})
    pipeline.advance("1m")
    assert pipeline.verdicts("after") == []


def test_the_configuration_is_that_of_the_very_execution_less_its_secrets(hub):
    manifest = PIPELINE.replace("FORMAT: parquet", 'FORMAT: parquet, KEY: "{{ secrets.key }}"')
    after(
        hub, {"job": "a", "map": {"day": "$.config.env.FORMAT", "path": {"path": "$.config.env.KEY", "optional": True}}}
    )
    hub.apply(manifest + "    secrets: {key: {value: hunter2}}")
    hub.run("a")
    hub.apply(manifest.replace("parquet", "csv"))
    hub.end("a")
    assert hub.executions("load")[0].arguments == {"day": "parquet", "path": ""}


def test_a_missing_mapped_value_is_refused_visibly_and_counts_as_failed(hub):
    after(hub, {"job": "a", "map": {"day": "$.outputs.day"}})
    assert ran(hub, "a").status == "success"
    shown = hub.api.get("triggers/monitoring/after").json()
    assert (hub.verdicts("after"), shown["status"], alerts(hub)) == (
        ["refused.missing_argument"],
        "failed",
        ["trigger.failed"],
    )
    assert "$.outputs.day" in shown["why"]
    ran(hub, "a", outputs={"day": "tue"})
    assert (hub.trigger("after").failed, alerts(hub)) == (False, ["trigger.failed", "trigger.recovered"])


def test_a_listeners_error_cannot_undo_the_finish(hub, monkeypatch):
    after(hub, "a", arguments={"day": "x"})
    hear = UpstreamTrigger.hear
    monkeypatch.setattr(UpstreamTrigger, "hear", lambda self, *rest: hear(self, *rest) if self.join else 1 / 0)
    assert ran(hub, "a").status == "success"
    assert (hub.verdicts("both"), hub.trigger("after").failed) == (["waiting.join"], True)


def test_chains_cross_namespaces_and_can_be_walked_both_ways(pipeline):
    pipeline.apply(
        """
        namespace: crm
        jobs: {sync: {kind: command, command: ["true"]}}
        triggers: {follow: {type: composite, job: sync, triggers: {up: {type: upstream, upstreams: ["default:a"]}}}}
        """
    )
    ran(pipeline, "a")
    assert pipeline.executions("sync")[0].namespace == "crm"
    assert [row["name"] for row in pipeline.api.results("jobs/a/outbound")] == ["both", "follow"]
    assert [row["name"] for row in pipeline.api.results("jobs/crm:sync/inbound")] == ["follow"]


def test_an_external_job_is_an_upstream_by_its_reports(hub):
    hub.apply(
        """
        jobs:
          dbt: {kind: external, parameters: {day: {}}}
          next: {kind: command, command: ["true"], parameters: {rows: {type: integer}}}
        triggers:
          after: {type: upstream, job: next, upstreams: [{job: dbt, map: {rows: $.outputs.rows}}]}
        """
    )
    report = {"status": "success", "arguments": {"day": "mon"}, "outputs": {"rows": 7}, "event_id": "run-1"}
    first, again = (hub.api.post("jobs/dbt/report", report) for _ in range(2))
    assert (first.status_code, again.json()["reason"], hub.arguments("next", "rows")) == (202, "replay", [7])
    assert hub.api.get(f"executions/{first.json()['execution_id']}").json()["status"] == "success"
    assert hub.api.post("jobs/dbt/run").status_code == hub.api.post("jobs/next/report", {}).status_code == 409


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_mapped_value_beats_a_constant_whichever_input_comes_last(hub, order):
    hub.apply(PIPELINE.replace("mode: and", "mode: and\n        arguments: {path: constant}"))
    for job in order:
        ran(hub, job, outputs={"path": "mapped"})
    assert hub.arguments("load", "path") == ["mapped"]


def test_a_waiting_input_that_no_longer_fits_makes_a_dead_letter(pipeline):
    ran(pipeline, "a", outputs={"path": "elsewhere"})
    pipeline.apply(PIPELINE.replace('path: {default: ""}', "path: {default: here, enum: [here]}"))
    ran(pipeline, "b")
    (letter,) = pipeline.executions("load")
    assert (letter.dead_letter, letter.attempts, pipeline.trigger("both").waiting) == (True, 0, 0)
