import json
from pathlib import Path

import jsonschema
import pytest

from triggerhub.config.documents import dump_documents, load_documents
from triggerhub.config.export import export
from triggerhub.config.manifest_files import ManifestFiles
from triggerhub.config.schema import manifest_schema
from triggerhub.models import AuditEntry, Job, Secret, Trigger
from triggerhub.values.errors import Conflict, Invalid
from triggerhub.values.given_files import read_given

DEMO = Path(__file__).parents[2] / "examples/demo.yaml"
JOBS = """
jobs:
  job: {kind: command, command: ["true"], limits: {max_runs_per_day: 10}}
  next: {kind: command, command: ["true"]}
  daily: {kind: command, command: ["true"], parameters: {day: {}}}
"""
BASE = JOBS + "triggers:\n  t: {type: interval, job: job, every: 1m, cooldown_seconds: 600, when_busy: hold}\n"


def nested(depth):
    return "{type: manual}" if depth == 0 else f"{{type: composite, triggers: {{a: {nested(depth - 1)}}}}}"


def changes(report):
    return [(change.action, str(change.address)) for change in report.changes]


@pytest.mark.parametrize(
    ("trigger", "message"),
    [
        ("{type: cron, job: job, cron: '61 * * * *'}", "t.cron: '61' is not a valid minute"),
        (
            "{type: cron, job: job, cron: '@daily', timezone: Europe/Berlim}",
            "t.timezone: .*did you mean 'Europe/Berlin'",
        ),
        ("{type: interval, job: job, every: soon}", "t.every: 'soon' is not a duration"),
        ("{type: interval, job: job, every: 500ms}", "t.every: must be at least 1s"),
        ("{type: interval, job: job, evry: 1m}", "t.evry: unknown key; did you mean 'every'"),
        ("{type: manual, job: job, limits: {timeout: 1}}", "t.limits.timeout: unknown key; did you mean 'timeout_ms'"),
        ("{type: chron, job: job}", "t.type: unknown type 'chron'; did you mean 'cron'"),
        ("{job: job}", "t.type: is required"),
        ("{type: manual}", "t.job: is required"),
        ("{type: manual, job: jbo}", "t.job: unknown job 'jbo'; did you mean 'job'"),
        ("{type: manual, job: job, source: gone}", "t.source: unknown source 'gone'"),
        ("{type: data_change, job: job}", "t.source: is required"),
        ("{type: manual, job: job, when: 'ref = main'}", "t.when: not a JSONPath filter"),
        ("{type: manual, job: daily, map: {day: date}}", "t.map.day.path: 'date' is not a JSONPath"),
        ("{type: manual, job: daily}", "t.map: nothing gives parameter 'day'"),
        (
            "{type: manual, job: daily, map: {day: {path: $.a, optional: true}}}",
            "t.map: only some events have parameter 'day'",
        ),
        ("{type: manual, job: daily, map: {dya: $.a}}", "t.map.dya: the job has no such parameter; did you mean 'day'"),
        ("{type: manual, job: daily, arguments: {day: 5}}", "t.arguments: Argument 'day' must be of type string"),
        (
            "{type: manual, job: job, limits: {max_runs_per_day: 11}}",
            "t.limits.max_runs_per_day: 11 is above the job's 10",
        ),
        ("{type: upstream, job: job, upstreams: [gone]}", "t.upstreams.0.job: unknown job 'gone'"),
        ("{type: upstream, job: job, upstreams: [job]}", "t.upstreams: closes a cycle: job -> job"),
        ("{type: upstream, job: job, upstreams: [next], key: day}", "t.key: input 'next' must map 'day'"),
        (
            "{type: upstream, job: daily, mode: and, map: {day: $.job}, upstreams: [job, next]}",
            "t.key: 'day' is mapped by 'job' and 'next'",
        ),
        (
            "{type: upstream, job: daily, upstreams: [job, {job: next, map: {day: $.job}}]}",
            "t.map: only some events have",
        ),
        ("{type: composite, job: job, triggers: {}}", "t.triggers: .*at least 1"),
        ("{type: composite, job: job, triggers: {a: {type: cron, cron: x}}}", "t.triggers.a.cron: 'x' has 1 fields"),
        (
            "{type: composite, job: job, triggers: {a: {type: manual, delay: 1m}}}",
            "t.triggers.a.delay: belongs to the outermost",
        ),
        (
            f"{{type: composite, job: job, triggers: {{a: {nested(5)}}}}}",
            "t.triggers.a: composites nest at most 5 deep",
        ),
        ("manual", "t: must be a mapping"),
        ('{type: manual, job: job, description: "\\0"}', "t: holds a NUL"),
    ],
)
def test_a_wrong_trigger_is_refused_with_its_place_and_cause_and_nothing_is_applied(hub, trigger, message):
    with pytest.raises(Invalid, match=f"^triggers.{message}"):
        hub.apply(f"{JOBS}triggers:\n  t: {trigger}")
    assert not Job.objects.exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "jobs:\n  a:\n    kind: command\n    comand: [x]",
            r"hub.yaml:4: jobs.a.comand: unknown key; did you mean 'command'",
        ),
        ("job: {}", "hub.yaml:1: job: unknown key; did you mean 'jobs'"),
        ("jobs:\n  9lives: {kind: external}", "hub.yaml:2: jobs.9lives: '9lives' is not a name"),
        ("jobs:\n\ta: 1", "line 2: not valid YAML.*tabs"),
        ("triggers:\n  t:\n    cron: */5 * * * *", "line 3: not valid YAML.*quote"),
        ("jobs:\n  a:\n    command: [echo, {{ day }}]", "line 3: .*has to be quoted"),
        ("jobs: {}\njobs: {}", "line 2: .*'jobs' is given twice"),
        ("defaults: {timezon: UTC}", "defaults.timezon: unknown key"),
        ("", "the manifest is empty"),
        ("[" * 100_000, "nesting"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)),
            "10,000,000 values",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_a_wrong_file_is_refused_with_its_line(tmp_path, text, message):
    (tmp_path / "hub.yaml").write_text(text)
    with pytest.raises(Invalid, match=message):
        ManifestFiles([read_given(str(tmp_path / "hub.yaml"))]).definitions()


def test_plain_values_mean_what_people_mean(hub):
    hub.apply(
        """
        jobs: {job: {kind: command, command: [echo, 3.10, 010, no, 5, false, 2027-01-02]}}
        triggers: {t: {type: manual, job: job, enabled: no, window: {from: 22:00, to: 6:00}}}
        """
    )
    assert hub.perform("job").log() == "3.10 010 no 5 false 2027-01-02\n"
    assert not hub.trigger("t").enabled


def test_a_type_or_kind_may_be_spelled_in_any_case(hub):
    def manifest(kind, type):
        return {
            "defaults": {"every": "1h"},
            "sources": {"orders": {"path": "orders.csv"}},
            "jobs": {"job": {"kind": kind, "command": ["true"]}},
            "triggers": {"t": {"type": type, "job": "job", "source": "orders"}},
        }

    hub.apply(manifest("command", "data_change"))
    assert hub.apply(manifest("COMMAND", "Data-Change")).changes == []


def test_a_cycle_is_refused_with_its_path(hub):
    hub.apply(JOBS + "triggers: {one: {type: upstream, job: next, upstreams: [job]}}")
    with pytest.raises(Invalid, match=r"cycle: (job -> next -> job|next -> job -> next)"):
        hub.apply("triggers: {two: {type: composite, job: job, triggers: {a: {type: upstream, upstreams: [next]}}}}")


@pytest.mark.parametrize("edit", [{"parameters": {"new": {}}}, {"limits": {"timeout_ms": 5}}])
def test_a_job_is_checked_against_its_triggers(hub, edit):
    hub.apply(JOBS + "triggers: {t: {type: manual, job: job, limits: {timeout_ms: 1000}}}")
    with pytest.raises(Invalid, match=r"^triggers\.t\."):
        hub.apply({"jobs": {"job": {"kind": "command", "command": ["true"], **edit}}})


def test_applying_again_keeps_state_and_shows_only_what_differs(hub):
    hub.apply(BASE)
    hub.advance("61s")
    hub.end(status="failed")
    hub.advance("90s")
    before = hub.trigger("t")
    assert changes(hub.apply(BASE)) == []
    (change,) = hub.apply(BASE.replace("600", "900")).changes
    after = hub.trigger("t")
    assert change.fields == {"cooldown_seconds": (600, 900)}
    assert (after.cooldown_until, after.failures, after.held, after.next_slot) == (
        before.cooldown_until,
        1,
        1,
        before.next_slot,
    )
    hub.apply(BASE.replace("1m", "1h"))
    assert hub.trigger("t").next_slot > before.next_slot


def test_enabled_takes_effect_only_when_the_manifests_value_changes(hub):
    paused = BASE.replace("hold}", "hold, enabled: false}")
    hub.apply(BASE)
    hub.api.call("PATCH", "triggers/t", {"enabled": False})
    hub.apply(BASE.replace("600", "900").replace('"true"', '"false"'))
    assert not hub.trigger("t").enabled
    hub.apply(paused)
    hub.api.post("triggers/t/enable")
    hub.apply(paused)
    assert hub.trigger("t").enabled
    hub.apply(BASE)
    assert changes(hub.apply(paused)) == [("disable", "t")]


def test_a_dry_run_reports_and_saves_nothing(hub):
    report = hub.apply(JOBS + "triggers: {t: {type: webhook, job: job}}", dry_run=True)
    assert (len(report.changes), report.tokens) == (4, {})
    assert not (Job.objects.exists() or Secret.objects.exists() or AuditEntry.objects.filter(kind="job").exists())


def test_defaults_reach_the_triggers_whose_type_knows_them(hub):
    hub.apply(
        JOBS
        + """
defaults: {timezone: Asia/Tokyo, cooldown_seconds: 7}
triggers:
  own: {type: cron, job: job, cron: "@daily", cooldown_seconds: 1}
  both: {type: composite, job: job, triggers: {clock: {type: cron, cron: "@daily"}}}
"""
    )
    assert [hub.trigger(name).settings.timezone for name in ("own", "both.clock")] == ["Asia/Tokyo"] * 2
    assert [hub.trigger(name).settings.cooldown_seconds for name in ("own", "both")] == [1, 7]


def test_only_prune_removes_and_not_while_events_wait_and_history_stays(hub):
    hub.apply(BASE)
    hub.apply("{namespace: crm, jobs: {other: {kind: external}}}")
    hub.advance("2m1s")
    hub.end()
    hub.apply("jobs: {}")
    with pytest.raises(Conflict, match="'t' has 1 accepted events waiting"):
        hub.apply("jobs: {}", prune=True)
    hub.api.post("triggers/t/discard-held")
    assert len(hub.apply("jobs: {}", prune=True).changes) == 4
    assert ([job.name for job in Job.objects.all()], Trigger.objects.count()) == (["other"], 0)
    assert [(row["job"], row["trigger"]) for row in hub.api.results("executions", job="job", trigger="t")] == [
        ("job", "t")
    ]
    hub.apply(BASE)
    assert len(hub.api.results("executions", trigger="t")) == 1


def test_what_others_depend_on_is_not_removed(hub):
    hub.apply(JOBS + "triggers: {one: {type: upstream, job: next, upstreams: [job]}, two: {type: manual, job: job}}")
    refused = hub.api.call("DELETE", "jobs/job")
    assert (
        refused.status_code,
        "trigger 'one'" in refused.json()["message"],
        "'two'" in refused.json()["message"],
    ) == (409, True, True)


def test_a_secret_is_read_once_and_stored_encrypted(hub, monkeypatch):
    manifest = "secrets: {key: {env: SOME_KEY}}"
    with pytest.raises(Invalid, match=r"secrets\.key: the environment variable SOME_KEY is not set"):
        hub.apply(manifest)
    monkeypatch.setenv("SOME_KEY", "hunter2")
    assert changes(hub.apply(manifest)) == [("create", "key")]
    monkeypatch.delenv("SOME_KEY")
    assert changes(hub.apply(manifest)) == []
    assert Secret.objects.get().reveal() == "hunter2"
    shown = [list(Secret.objects.values()), list(AuditEntry.objects.values()), export(), hub.api.get("secrets").content]
    assert "hunter2" not in str(shown)


@pytest.mark.parametrize("write", [dump_documents, json.dumps])
def test_export_then_apply_changes_nothing(hub, write):
    hub.apply(DEMO.read_text())
    hub.apply(
        """
        namespace: crm
        secrets: {key: {value: hunter2}}
        jobs:
          odd:
            kind: http
            url: "{{ secrets.key }}"
            json: {a: "1e+3", b: 1.0e+20, c: "null", d: null, e: "a\\n b \\n"}
        triggers:
          t:
            type: composite
            job: odd
            window: {from: "22:00"}
            triggers: {a: {type: upstream, enabled: false, upstreams: ["default:load"]}}
        """
    )
    hub.api.post("triggers/release/disable")
    assert changes(hub.apply(write(export()), prune=True)) == []


def test_the_json_schema_takes_good_manifests_and_refuses_a_wrong_key(hub):
    validator = jsonschema.Draft202012Validator(manifest_schema())
    validator.validate(load_documents(DEMO.read_bytes())[0])
    validator.validate({"triggers": {"t": {"type": "upstream", "upstreams": ["a"], "key": "day", "mode": "and"}}})
    validator.validate({"triggers": {"t": {"type": "webhook", "auth": "github", "events": "push"}}})
    assert not validator.is_valid(
        {"triggers": {"t": {"type": "composite", "triggers": {"a": {"type": "cron", "every": "1m"}}}}}
    )
    assert "crontab" in manifest_schema()["$defs"]["CronTrigger"]["properties"]["cron"]["description"]


def test_a_secret_stays_while_a_queued_execution_needs_it(hub):
    hub.apply("{secrets: {key: {value: a}}, jobs: {job: {kind: command, command: [echo, '{{ secrets.key }}']}}}")
    hub.run("job")
    hub.apply(JOBS)
    assert hub.api.call("DELETE", "secrets/key").status_code == 409
    hub.work()
    assert hub.api.call("DELETE", "secrets/key").status_code == 204
