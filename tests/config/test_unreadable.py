"""Stored definitions that today's code would not save, or cannot read at all."""

import json

import pytest
from django.contrib.auth.models import User
from django.test import Client

from tests.admin.pages import changing
from triggerhub.config.export import export
from triggerhub.ledger.verification import verify
from triggerhub.models import Calendar, Job, JobVersion, Secret, Source, Trigger
from triggerhub.models.cache import forget_definitions

MANIFEST = """
    secrets:
      password: {value: opensesame}
    sources:
      orders: {path: orders.csv}
    jobs:
      greet:
        kind: command
        command: [echo, "{{ who }}"]
        env: {PASSWORD: "{{ secrets.password }}"}
        parameters: {who: {default: nobody}}
      validate: {kind: validation, source: orders, checks: [{not_null: id}]}
      sound: {kind: command, command: ["true"]}
    triggers:
      hook: {type: webhook, job: greet, map: {who: $.who}}
      hourly: {type: cron, job: greet, cron: "0 * * * *", catch_up: all}
      follower: {type: upstream, job: greet, upstreams: [sound]}
      listener: {type: event, job: greet, events: [greeting]}
      watcher: {type: data_change, job: validate}
      both: {type: composite, job: greet, triggers: {a: {type: webhook}, b: {type: interval, every: 1d}}}
      healthy: {type: interval, job: sound, every: 1h}
      healthy-listener: {type: event, job: sound, events: [greeting]}
"""
WITHOUT_THEM = """
    jobs:
      sound: {kind: command, command: ["true"]}
    triggers:
      healthy: {type: interval, job: sound, every: 1h}
"""
TRIGGERS = ("hook", "hourly", "follower", "listener", "watcher", "both", "both.a", "both.b")
DAMAGE = {
    "unknown key": lambda spec: json.dumps(json.loads(spec) | {"retired": True}),
    "unknown type": lambda spec: json.dumps(json.loads(spec) | {"type": "retired", "kind": "retired"}),
    "later version": lambda spec: json.dumps(json.loads(spec) | {"$version": 1000}),
    "no JSON": lambda spec: spec[:-1],
}


def rewrite(model, name, damage=DAMAGE["unknown key"]):
    rows = model.objects.filter(name=name)
    spec = damage(rows.get().spec)
    if model is Job:
        (version,) = JobVersion.objects.bulk_create([JobVersion.of(spec)])
        rows.update(version=version)
    else:
        rows.update(spec=spec)
    if model in (Job, Trigger) and '"retired",' in spec:
        rows.update(**{"kind" if model is Job else "type": "retired"})
    forget_definitions()


@pytest.fixture
def filled(hub):
    (hub.folder / "orders.csv").write_text("id\n1\n")
    hub.apply(MANIFEST)
    yield hub
    hub.apply(MANIFEST)


@pytest.fixture(params=DAMAGE)
def broken(filled, request):
    filled.fire("hook", payload={"who": "first"})
    filled.work()
    for model, names in ((Source, ["orders"]), (Job, ["greet", "validate"]), (Trigger, TRIGGERS)):
        for name in names:
            rewrite(model, name, DAMAGE[request.param])
    return filled


@pytest.fixture
def browser(db):
    client = Client()
    client.force_login(User.objects.create_superuser("root"))
    return client


def test_a_rule_for_saving_does_not_stop_what_is_stored(filled):
    rewrite(Job, "greet", lambda spec: spec.replace('["echo", "{{ who }}"]', '["sh", "-c", "echo {{ who }}"]'))
    assert filled.perform("greet", who="you").log() == "you\n"
    assert "warnings" not in filled.api.get("jobs/greet").json()
    refused = filled.api.call("PATCH", "jobs/greet", {"description": "Greets."})
    assert "in a shell script" in refused.json()["fields"]["command"]


def test_they_are_listed_with_the_cause(broken):
    for section, names in (("sources", ["orders"]), ("jobs", ["greet", "validate"]), ("triggers", TRIGGERS[:-2])):
        warned = {row["name"]: row["warnings"] for row in broken.api.results(section) if "warnings" in row}
        assert sorted(warned) == sorted(names)
        assert all("cannot be read" in warning for (warning,) in warned.values())
    assert "cannot be read" in broken.api.get("triggers/monitoring/hook").json()["why"]
    assert sum("cannot be read" in problem for problem in verify()["problems"]) == 9
    assert export()[0]["triggers"]["healthy"] == {"type": "interval", "job": "sound", "every": "1h"}


def test_no_page_is_lost(broken, browser):
    paths = ["/", "/jobs/", "/sources/", "/calendar/", "/pipeline/", "/executions/", "/ledger/", "/metrics"]
    paths += ["/api/v1/triggers/monitoring", f"/executions/{broken.executions()[0].id}/"]
    paths += [f"/api/v1/triggers/monitoring/{name}" for name in TRIGGERS]
    for model in (Source, Job, Trigger):
        name = model._meta.model_name
        paths += [f"/admin/triggerhub/{name}/", f"/admin/triggerhub/{name}/add/"]
        for row in model.objects.all():
            paths += [f"/{name}s/{row.pk}/", f"/admin/triggerhub/{name}/{row.pk}/change/"] * ("." not in row.name)
    assert {path: status for path in paths if (status := browser.get(path).status_code) != 200} == {}
    assert "cannot be read" in browser.get(f"/jobs/{broken.job('greet').pk}/").text


def test_the_others_go_on_and_nothing_runs_with_half_a_definition(broken):
    broken.jump("1h")
    broken.advance("1s")
    broken.work()
    answers = broken.api.post("events", {"type": "greeting"}).json()["results"]
    assert sorted(answer["status"] for answer in answers) == ["queued", "refused"]
    assert broken.webhook("hook").status_code == (503 if broken.trigger("hook").type == "webhook" else 404)
    refused = broken.api.post("triggers/hourly/fire")
    assert (refused.status_code, refused.json()["reason"]) == (503, "unavailable")
    assert broken.verdicts("healthy") == ["queued"]
    assert broken.verdicts("follower") == ["refused.unavailable"]
    assert len(broken.executions("greet")) == 1
    assert {"hourly", "follower"} <= {row["name"] for row in broken.api.results("triggers/monitoring", status="failed")}


def test_applying_the_manifest_mends_them_and_they_keep_their_tokens(broken):
    assert broken.apply(MANIFEST).tokens == {}
    assert verify()["problems"] == []
    assert broken.webhook("hook", {"who": "second"}).status_code == 202


def test_they_are_pruned(broken):
    broken.apply(WITHOUT_THEM, prune=True)
    assert [len(broken.api.results(section)) for section in ("sources", "jobs", "triggers")] == [0, 1, 1]
    assert not Secret.objects.exists()


def test_they_are_replaced_and_deleted_through_the_api(broken):
    assert broken.api.call("PUT", "jobs/greet", {"kind": "command", "command": ["true"]}).status_code == 200
    assert broken.api.call("PUT", "triggers/hook", {"type": "manual", "job": "greet"}).status_code == 200
    assert broken.api.call("PUT", "sources/orders", {"path": "other.csv"}).status_code == 200
    assert broken.fire("hook", force=True).status == "queued"
    for path in ("triggers/both", "triggers/watcher", "jobs/validate", "sources/orders"):
        assert broken.api.call("DELETE", path).status_code == 204


def test_they_are_deleted_in_the_admin(broken, browser):
    for row in (broken.trigger("watcher"), broken.job("validate"), Source.objects.get()):
        path = f"/admin/triggerhub/{row._meta.model_name}/{row.pk}/delete/"
        assert (browser.get(path).status_code, browser.post(path, {"post": "yes"}).status_code) == (200, 302)
        assert not type(row).objects.filter(pk=row.pk).exists()


def test_saving_in_the_admin_mends_it(filled, browser):
    rewrite(Trigger, "hourly", lambda spec: spec.replace('"catch_up"', '"timezone": "Mars/Olympus", "catch_up"'))
    assert "Mars/Olympus" in filled.trigger("hourly").settings.unreadable
    changing(browser, filled.trigger("hourly")).save({"timezone": "Europe/Berlin"})
    assert filled.trigger("hourly").settings.timezone == "Europe/Berlin"


@pytest.mark.parametrize("damage", ["unknown key", "later version"])
def test_the_admin_drops_keys_that_its_form_does_not_have(filled, browser, damage):
    for row in (filled.trigger("hook"), filled.job("validate"), Source.objects.get()):
        rewrite(type(row), row.name, DAMAGE[damage])
        changing(browser, row).save()
        assert type(row).objects.get(pk=row.pk).settings.dump() == row.settings.dump()


def test_an_unreadable_trigger_is_not_backtested(filled):
    filled.fire("hook", payload={"who": "first"})
    rewrite(Trigger, "hook")
    refused = filled.api.post("triggers/hook/backtest", {"retired": None})
    assert (refused.status_code, "cannot be read" in refused.text) == (400, True)


def test_a_patch_removes_the_key_that_is_in_the_way(filled):
    rewrite(Trigger, "hook")
    assert "warnings" not in filled.api.call("PATCH", "triggers/hook", {"retired": None}).json()


def test_the_secret_of_an_unreadable_job_is_kept(filled):
    rewrite(Job, "greet")
    assert filled.api.call("DELETE", "secrets/password").status_code == 409


def test_an_event_for_an_unreadable_job_is_a_dead_letter_with_its_arguments(filled):
    rewrite(Job, "greet", DAMAGE["no JSON"])
    filled.webhook("hook", {"who": "you"})
    filled.work()
    (letter,) = filled.executions("greet")
    assert (letter.dead_letter, "cannot be read" in letter.details["error"]) == (True, True)
    filled.apply(MANIFEST)
    filled.api.post(f"executions/{letter.id}/redrive")
    filled.work()
    assert filled.executions("greet")[1].log() == "you\n"


def test_an_unreadable_source_is_a_failed_check(filled):
    rewrite(Source, "orders")
    filled.tick()
    filled.work()
    assert "cannot be read" in filled.trigger("watcher").error
    assert "cannot be read" in filled.perform("validate").details["error"]
    assert "cannot be read" in filled.api.post("sources/orders/test").json()["message"]


def test_held_events_and_slots_wait_for_the_repair(filled):
    for who in ("first", "second"):
        filled.webhook("hook", {"who": who})
    filled.work()
    rewrite(Trigger, "hook")
    rewrite(Trigger, "hourly")
    filled.jump("2h")
    filled.advance("1s")
    assert (filled.verdicts("hook"), filled.verdicts("hourly")) == (["queued", "held.cooldown"], [])
    filled.api.post("triggers/hook/reset-cooldown")
    assert filled.verdicts("hook") == ["queued", "held.unavailable"]
    filled.apply(MANIFEST)
    filled.tick()
    assert filled.verdicts("hook") == ["queued", "queued"]
    assert [decision.slot.hour for decision in filled.decisions("hourly")] == [13, 14]


@pytest.mark.parametrize("keys", [{"type": "manual"}, {"type": "interval", "every": "1d"}])
def test_the_slots_that_it_owes_are_recorded_when_it_gets_another_type(filled, keys):
    rewrite(Trigger, "hourly")
    filled.jump("2h")
    filled.advance("1s")
    assert filled.api.call("PUT", "triggers/hourly", keys | {"job": "greet"}).status_code == 200
    (entry,) = filled.decisions("hourly")
    assert (entry.counter, entry.details["first"]) == ("skipped.missed", "2027-03-01T13:00:00Z")


@pytest.mark.parametrize("damage", ["unknown key", "later version", "no JSON"])
def test_a_calendar_is_shown_reported_and_replaced_and_its_users_go_on(hub, browser, damage):
    calendars = {"calendars": {"off": {"dates": ["2027-03-02"]}}}
    trigger = {"type": "cron", "cron": "0 6 * * *", "job": "job", "except": "off"}
    users = {"jobs": {"job": {"kind": "command", "command": ["true"]}}, "triggers": {"t": trigger}}
    hub.apply(calendars | users)
    rewrite(Calendar, "off", DAMAGE[damage])
    assert "cannot be read" in hub.api.get("calendars/off").json()["warnings"][0]
    assert ["cannot be read" in problem for problem in verify()["problems"]] == [True]
    assert "cannot be read" in browser.get("/admin/triggerhub/calendar/").text
    assert browser.get(f"/admin/triggerhub/calendar/{Calendar.objects.get().pk}/change/").status_code == 200
    refused = hub.api.call("PATCH", "triggers/t", {"description": "Edited."})
    assert "cannot be read" in refused.json()["fields"]["except"]
    for _ in range(2):
        hub.advance("1d")
    assert [run.slot.day for run in hub.executions("job")] == [3]
    hub.apply(calendars | users)
