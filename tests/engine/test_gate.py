import pytest

from triggerhub.models import ConsumedId, Decision, Execution

pytestmark = pytest.mark.django_db(transaction=True)

JOB = {"kind": "command", "command": ["true"], "parameters": {"n": {"type": "integer", "default": 0}}}


def manual(hub, job=None, **keys):
    hub.apply({"jobs": {"job": JOB | (job or {})}, "triggers": {"t": {"type": "manual", "job": "job", **keys}}})


def test_arguments_come_from_defaults_constants_the_map_and_the_caller_in_that_order(hub):
    parameters = {name: {"default": "default"} for name in "abcd"}
    constants = dict.fromkeys("bcd", "constant")
    manual(hub, {"parameters": parameters}, arguments=constants, map={"c": "$.x", "d": "$.x"})
    hub.fire("t", payload={"x": "mapped"}, arguments={"d": "given"})
    assert hub.executions()[0].arguments == {"a": "default", "b": "constant", "c": "mapped", "d": "given"}


def test_a_missing_field_refuses_the_event_unless_it_is_optional(hub):
    manual(hub, map={"n": "$.n"})
    assert hub.fire("t", payload={}).counter == "refused.missing_argument"
    manual(hub, map={"n": {"path": "$.n", "optional": True}})
    assert hub.fire("t", payload={}).status == "queued"
    assert hub.arguments("job", "n") == [0]


def test_a_wrong_or_unknown_argument_is_refused_by_name(hub):
    manual(hub)
    assert "'n' must be of type integer" in hub.fire("t", arguments={"n": "one"}).message
    assert "no parameter 'nn'; did you mean 'n'" in hub.fire("t", arguments={"nn": 1}).message
    assert hub.verdicts("t") == ["refused.invalid_argument"] * 2


def test_a_filter_skips_on_record(hub):
    manual(hub, when="$.ref == 'main'")
    hub.fire("t", payload={"ref": "dev"})
    hub.fire("t", payload={"ref": "main"})
    assert hub.verdicts("t") == ["skipped.filtered", "queued"]


def test_an_id_is_consumed_for_ever_but_not_by_a_refusal(hub):
    manual(hub)
    assert hub.fire("t", event_id="a", arguments={"n": "bad"}).status == "refused"
    first = hub.fire("t", event_id="a", arguments={"n": 1})
    again = hub.fire("t", event_id="a", arguments={"n": 1})
    assert (again.counter, again.execution_id) == ("refused.replay", first.execution_id)
    assert hub.fire("t", event_id="a", arguments={"n": 2}).counter == "refused.replay_conflict"
    assert len(hub.executions()) == 1


def test_a_replay_of_a_held_event_names_its_execution_once_it_has_one(hub):
    manual(hub, delay="1m")
    hub.fire("t", event_id="a")
    assert hub.fire("t", event_id="a").execution_id is None
    hub.advance("61s")
    assert hub.fire("t", event_id="a").execution_id == hub.executions()[0].id


def test_a_callers_id_never_collides_with_a_slots(hub):
    hub.apply(
        {
            "jobs": {"job": JOB},
            "triggers": {"t": {"type": "interval", "job": "job", "every": "1m", "when_busy": "allow"}},
        }
    )
    hub.fire("t", event_id="slot:2027-03-01T12:01:00Z")
    hub.advance("61s")
    assert [decision.event_id for decision in hub.decisions("t")] == ["slot:2027-03-01T12:01:00Z"] * 2
    assert hub.verdicts("t") == ["queued"] * 2


@pytest.mark.parametrize("owner", ["job", "trigger"])
def test_a_daily_limit_refuses_callers_until_utc_midnight(hub, owner):
    limits = {"limits": {"max_runs_per_day": 2}}
    manual(
        hub,
        {"retry": {"attempts": 3, "delay": 0}} | (limits if owner == "job" else {}),
        **limits if owner == "trigger" else {},
    )
    hub.fire("t")
    hub.end(status="failed")
    hub.end(status="failed")  # Retries do not count.
    assert hub.fire("t").status == "queued"
    refused = hub.api.post("triggers/t/fire", {"force": True})
    assert (refused.status_code, refused.json()["reason"], refused["Retry-After"]) == (429, "daily_limit", "43200")
    hub.advance("12h")
    assert hub.fire("t").status == "queued"


def test_an_accepted_event_is_held_past_a_daily_limit(hub):
    manual(hub, delay="1s", limits={"max_runs_per_day": 1})
    hub.fire("t")
    hub.fire("t")
    hub.advance("1h")
    assert hub.verdicts("t") == ["queued", "held.daily_limit"]
    hub.advance("11h")
    assert hub.verdicts("t") == ["queued", "queued"]


def test_a_triggers_own_concurrency_holds_events(hub):
    manual(hub, limits={"max_concurrency": 2})
    assert [hub.fire("t").counter for _ in range(3)] == ["queued", "queued", "held.capacity"]
    hub.end()
    assert hub.verdicts("t") == ["queued"] * 3


def test_a_disabled_trigger_refuses_on_record_or_holds(hub):
    manual(hub, enabled=False)
    hub.fire("t", event_id="a")
    manual(hub, enabled=False, when_disabled="hold")
    hub.fire("t", event_id="a")
    assert hub.verdicts("t") == ["refused.disabled", "held.disabled"]
    hub.api.post("triggers/t/enable")
    assert hub.verdicts("t") == ["refused.disabled", "queued"]


def test_a_full_backlog_refuses_callers_and_holds_the_hubs_events(hub, settings):
    settings.HUB_MAX_BACKLOG = 2
    after = {"type": "upstream", "job": "job", "upstreams": ["up"]}
    hub.apply({"jobs": {"job": JOB, "up": JOB}, "triggers": {"t": {"type": "manual", "job": "job"}, "after": after}})
    assert [hub.fire("t").counter for _ in range(3)] == ["queued", "queued", "refused.backlog_full"]
    hub.run("up")
    hub.end("up")
    assert hub.verdicts("after") == ["held.capacity"]
    hub.end("job")
    hub.advance("6s")
    assert hub.verdicts("after") == ["queued"]


@pytest.mark.parametrize(
    ("request_", "answer"),
    [
        ({"source_kind": "schedule", "event_id": "a"}, (202, None)),
        ({"source_kind": "cron", "event_id": "a"}, (202, None)),
        ({"source_kind": "request", "event_id": "a"}, (422, "source_mismatch")),
        ({"source_kind": "manual", "event_id": "a"}, (422, "source_mismatch")),
        ({"source_kind": "schedule"}, (400, "missing_event_id")),
        ({"source_kind": "pigeon", "event_id": "a"}, (400, "invalid_payload")),
    ],
)
def test_an_explicit_event_must_match_the_trigger_and_have_an_id(hub, request_, answer):
    hub.apply({"jobs": {"job": JOB}, "triggers": {"t": {"type": "cron", "job": "job", "cron": "@daily"}}})
    response = hub.api.post("triggers/t/fire", request_)
    assert (response.status_code, response.json()["reason"]) == answer


def test_a_dry_run_lists_each_check_and_writes_nothing(hub):
    manual(hub, cooldown_seconds=60)
    hub.fire("t")
    hub.end()
    before = hub.trigger("t").counters
    answer = hub.api.post("triggers/t/fire", {"dry_run": True, "event_id": "a", "arguments": {"n": 3}}).json()
    assert (answer["status"], answer["reason"], answer["arguments"]) == ("held", "cooldown", {"n": 3})
    assert [check["check"] for check in answer["checks"] if not check["passed"]] == ["cooldown"]
    assert {"replay", "filter", "arguments", "daily_limit"} <= {check["check"] for check in answer["checks"]}
    assert (Decision.objects.count(), Execution.objects.count(), ConsumedId.objects.count()) == (1, 1, 0)
    assert hub.trigger("t").counters == before
