import json

import pytest
from cloudevents.core.bindings.http import to_binary_event, to_structured_event
from cloudevents.core.v1.event import CloudEvent

from triggerhub.engine.admission import loops

pytestmark = pytest.mark.django_db(transaction=True)

LISTENERS = """
    jobs:
      job: {kind: command, command: ["true"], parameters: {order: {type: integer, default: 0}}}
    triggers:
      exact: {type: event, job: job, events: [orders.created], map: {order: $.order}}
      prefix: {type: event, job: job, events: ["orders.cr*", "orders.*"]}
      suffix: {type: event, job: job, events: "*.created", when: $.order > 100}
      other: {type: event, job: job, events: ["users.*"]}
"""
ALERTS = """
    jobs:
      job: {kind: command, command: ["true"], parameters: {n: {type: integer, default: 1}}}
      alert: {kind: command, command: ["true"], parameters: {event: {type: object}}}
    triggers:
      t: {type: manual, job: job}
      alerts: {type: event, job: alert, events: ["*"], map: {event: $}}
"""


def heard(hub):
    return [event["type"] for event in hub.arguments("alert", "event")]


def cloud_event(source="/shop", order=7):
    attributes = {"type": "orders.created", "source": source, "id": "1", "datacontenttype": "application/json"}
    return CloudEvent(attributes, {"order": order})


def send(hub, message):
    headers = dict(message.headers)
    return hub.api.post("events", message.body, content_type=headers.pop("content-type"), headers=headers)


def test_each_matching_trigger_answers_once(hub):
    hub.apply(LISTENERS)
    event = {"type": "orders.created", "id": "e1", "payload": {"order": 7}}
    first, again = hub.api.post("events", event), hub.api.post("events", event)
    answers = [(answer["trigger"], answer["status"]) for answer in first.json()["results"]]
    assert (first.status_code, answers) == (202, [("exact", "queued"), ("prefix", "queued"), ("suffix", "skipped")])
    assert (again.status_code, {answer["reason"] for answer in again.json()["results"]}) == (200, {"replay"})
    assert hub.api.post("events", {"type": "nobody.listens"}).json() == {"results": []}


def test_a_cloud_event_is_the_same_in_every_mode_and_is_known_by_source_and_id(hub):
    hub.apply(LISTENERS)
    assert send(hub, to_structured_event(cloud_event())).status_code == 202
    assert send(hub, to_binary_event(cloud_event())).json()["reason"] == "replay"
    assert send(hub, to_binary_event(cloud_event("/other", 8))).status_code == 202
    batch = [json.loads(to_structured_event(cloud_event(*event)).body) for event in (("/shop", 7), ("/third", 9))]
    hub.api.post("events", batch, content_type="application/cloudevents-batch+json")
    assert [execution.arguments["order"] for execution in hub.executions() if execution.trigger_name == "exact"] == [
        7,
        8,
        9,
    ]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"type": "execution.succeeded"}, 403, "Only the hub"),
        ({"payload": {}}, 400, "type: is required"),
        ({"type": "a", "id": "x" * 256}, 400, "id: must be 1 to 255"),
        ({"type": "a\0"}, 400, "printable"),
        ({"specversion": "1.0", "type": "a", "id": "1"}, 400, "source: is required"),
        ([{"type": "orders.created"}, {"typ": "a"}], 400, "1.typ: unknown key"),
        ([{"type": "a"}] * 1001, 413, "at most 1,000"),
        (b"{", 400, "not valid JSON"),
    ],
)
def test_bad_events_are_refused_whole(hub, body, status, cause):
    hub.apply(LISTENERS)
    response = hub.api.post("events", body)
    assert (response.status_code, cause in response.json()["message"], hub.executions()) == (status, True, [])


def test_events_reach_only_namespaces_where_the_caller_operates(hub):
    hub.apply(LISTENERS)
    assert hub.client("operator", "crm").post("events", {"type": "users.new"}).json() == {"results": []}
    assert hub.client("viewer").post("events", {"type": "users.new"}).status_code == 403


def test_the_hub_tells_of_each_end_with_a_link_but_not_of_the_listeners_own(hub):
    hub.apply(ALERTS)
    for status in ("failed", "stopped", "success"):
        hub.fire("t")
        ended = hub.end("job", status, error="Bad luck." * (status == "failed"))
    hub.work()
    assert heard(hub) == ["execution.failed", "execution.stopped", "execution.succeeded", "trigger.recovered"]
    failed, _, succeeded, _ = hub.arguments("alert", "event")
    assert failed["message"] == "Job job failed: Bad luck. Arguments: n=1."
    assert succeeded["url"] == f"http://127.0.0.1:8787/executions/{ended.id}/"
    assert (succeeded["job"], succeeded["trigger"], succeeded["arguments"]) == ("job", "t", {"n": 1})


def test_other_namespaces_are_heard_only_when_listed(hub):
    hub.apply(ALERTS)
    hub.apply('{namespace: crm, jobs: {sync: {kind: command, command: ["true"]}}}')
    hub.perform("crm:sync")
    assert heard(hub) == []
    hub.apply(ALERTS.replace('events: ["*"]', 'events: ["*"], namespaces: [crm]'))
    hub.perform("crm:sync")
    assert [event["namespace"] for event in hub.arguments("alert", "event")] == ["crm"]


def test_expect_every_marks_overdue_once_and_recovers(hub):
    hub.apply(
        ALERTS.replace("job: job}", "job: job, expect_every: 1h}").replace("job: {kind", "job: {expect_every: 2h, kind")
    )
    hub.advance("59m")
    assert heard(hub) == []
    hub.advance("5h")
    assert sorted(heard(hub)) == ["job.overdue", "trigger.overdue"]
    hub.fire("t")
    hub.end("job")
    assert heard(hub)[2:] == ["execution.succeeded", "trigger.recovered"]
    assert not hub.trigger("t").overdue and not hub.job("job").overdue
    hub.advance("61m")
    assert heard(hub)[4:] == ["trigger.overdue"]


def test_a_loop_through_events_stops_at_depth_100(hub):
    hub.apply(
        """
        jobs: {ping: {kind: command, command: ["true"]}, pong: {kind: command, command: ["true"]}}
        triggers:
          ping: {type: event, job: ping, events: [execution.succeeded]}
          pong: {type: upstream, job: pong, upstreams: [ping]}
        """
    )
    hub.run("ping")
    while claimed := hub.claim():
        hub.finish([execution for execution in claimed if execution.depth or execution.job_name == "ping"])
        assert len(hub.executions()) < 500
    assert max(execution.depth for execution in hub.executions()) == 99
    assert "skipped.loop" in hub.verdicts("ping") + hub.verdicts("pong")


def test_triggers_that_cannot_take_each_others_failures_do_not_echo(hub):
    trigger = {"type": "event", "job": "job", "events": ["*.failed"], "map": {"n": "$.absent"}}
    hub.apply(ALERTS)
    hub.apply({"triggers": {f"deaf{n}": trigger for n in range(3)}})
    hub.run("job")
    hub.end("job", "failed")
    assert hub.verdicts("deaf0") == ["refused.missing_argument"] * 3


def test_a_loop_that_branches_stops_long_before_that(hub, monkeypatch):
    monkeypatch.setattr(loops, "WIDEST", 20)
    listener = {"type": "event", "job": "job", "events": ["execution.*"]}
    hub.apply({"jobs": {"job": {"kind": "command", "command": ["true"]}}, "triggers": dict.fromkeys("abc", listener)})
    hub.run("job")
    while claimed := hub.claim():
        hub.finish(claimed)
        assert len(hub.executions()) < 100
    assert "skipped.loop" in hub.verdicts("a")


def test_events_that_no_trigger_hears_are_counted_where_their_sender_operates(hub, monkeypatch):
    monkeypatch.setattr("triggerhub.models.UnheardEvent.KEPT", 2)
    hub.apply(
        {
            "jobs": {"job": {"kind": "command", "command": ["true"]}},
            "triggers": {"t": {"type": "event", "events": "known", "job": "job"}},
        }
    )
    team = hub.client("operator", "team")
    team.post("events", {"type": "known"})
    hub.api.post("events", {"type": "oldest"})
    hub.api.post("events", [{"type": "knwon", "id": "1"}, {"type": "known"}, {"type": "knwon", "id": "2"}])
    hub.api.post("events", {"type": "newest"})
    rows = [(row["type"], row["count"], row["event_id"], row["namespace"]) for row in hub.api.results("events/unheard")]
    assert rows == [("newest", 1, None, None), ("knwon", 2, "2", None), ("known", 1, None, "team")]
    assert [row["type"] for row in team.results("events/unheard")] == ["known"]
