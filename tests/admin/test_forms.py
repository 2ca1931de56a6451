"""Making and editing definitions."""

import re

import pytest
from django.contrib.sessions.models import Session
from django.urls import reverse
from django.utils.html import strip_tags

from tests.admin.pages import adding, changing, notes, signed_in, url
from triggerhub.config.editing import shape_of
from triggerhub.models import AuditEntry, Job, Secret, Source, Trigger
from triggerhub.triggers import TYPES, TriggerSettings

MANIFEST = """
jobs:
  work: {kind: command, command: [a, b, c], parameters: {day: {default: today}}, limits: {max_runs_per_day: 50}}
  first: {kind: command, command: ["true"]}
triggers:
  hourly: {type: interval, job: work, every: 1h}
  both: {type: composite, job: work, triggers: {a: {type: manual}, b: {type: upstream, upstreams: [first]}}}
"""


@pytest.fixture(autouse=True)
def defined(hub):
    hub.apply(MANIFEST)


def token_in(response):
    (token,) = set(re.findall(r"thw_[\w-]+", response.content.decode()))
    return token


def test_a_job_is_made_of_rows_and_groups(hub, admin):
    form = adding(admin, Job)
    for rows in ("command", "command", "env", "parameters", "parameters"):
        form = form.press("_add", rows)
    form.save(
        {"name": "greet", "command.0": "echo", "command.1": "{{ who }}", "env.0:name": "N", "env.0": "5"}
        | {"parameters.0:name": "who", "retry.attempts": "3", "idempotent": "on"}
    )
    assert shape_of(hub.job("greet")) == {
        "kind": "command",
        "command": ["echo", "{{ who }}"],
        "env": {"N": "5"},
        "parameters": {"who": {}},
        "retry": {"attempts": 3},
        "idempotent": True,
    }
    assert AuditEntry.objects.filter(actor=admin.user.username, action="create", name="greet").count() == 1


def test_a_check_shows_only_the_keys_that_are_asked_for(hub, admin):
    adding(admin, Source).save({"name": "orders", "path": "orders.csv", "sample": "0.5"})
    form = adding(admin, Job, kind="validation", name="check", source="orders")
    assert "checks.0.unique:as" not in form.data
    form = form.press("_open", "checks.0.unique").fill({"checks.0.unique:as": "list"}).press("_redraw")
    form = form.press("_add", "checks.0.unique:list").press("_add", "checks").press("_open", "checks.1.range")
    form = form.fill({"checks.0.unique:list.0": "a", "checks.0.unique:list.1": "b", "checks.1.range.min": "0"}).press()
    assert form.errors == {"checks.1.range.column": "Is required"}
    form.save({"checks.1.range.column": "total"})
    assert shape_of(hub.job("check"))["checks"] == [{"unique": ["a", "b"]}, {"range": {"column": "total", "min": 0}}]


def test_rows_move_and_go(hub, admin):
    form = changing(admin, hub.job("work")).press("_raise", "command.2").press("_remove", "command.0")
    form = form.press("_add", "command")
    assert form.data["command.0"] == [""]
    assert hub.job("work").settings.command == ["a", "b", "c"]
    form.save({"command.0": "d"})
    assert hub.job("work").settings.command == ["c", "b", "d"]


def test_a_type_has_only_its_own_fields(admin):
    cron, hook = (adding(admin, Trigger, type=type).data.keys() for type in ("cron", "webhook"))
    assert cron - hook == {"cron", "timezone", "catch_up", "jitter"}
    assert {"auth.scheme", "payload.max_bytes", "path"} <= hook - cron


@pytest.mark.parametrize("type", TYPES)
def test_a_new_trigger_shows_few_fields_and_folds_the_rest(admin, type):
    root = adding(admin, Trigger, type=type).response.context["form"].root
    shown = {part.place for part in root.unfolded}
    common = {"type", "job", "description", "enabled", *["source"] * TYPES[type].needs_source}
    assert shown & TriggerSettings.known_keys() == common, "give the new key a Heading"
    assert not any(fold.in_use or part.key.required for fold in root.folds for part in fold.parts)


def test_a_fold_is_open_when_it_holds_a_value_or_an_error(hub, admin):
    def opened(form):
        return re.findall(r'class="hub-topic" id="id_:(\w+)" open', form.response.text)

    assert opened(changing(admin, hub.trigger("hourly"))) == []
    assert opened(changing(admin, hub.trigger("hourly")).fill({"delay": "soon"}).press()) == ["TIMING"]
    assert opened(changing(admin, hub.job("work"))) == ["LIMITS"]


def test_an_input_has_no_job_or_pacing_and_is_edited_in_its_composite(hub, admin):
    form = changing(admin, hub.trigger("both"))
    assert "triggers.0.when" in form.data
    assert not form.data.keys() & {"triggers.0.job", "triggers.0.cooldown_seconds"}
    assert admin.get(url(Trigger, "change", hub.trigger("both.a").pk)).url == form.path


@pytest.mark.parametrize(
    ("name", "values", "field", "cause"),
    [
        ("hourly", {"every": "soon"}, "every", "not a duration"),
        ("hourly", {"every": ""}, "every", "Is required"),
        ("hourly", {"job": "wrok"}, "job", "did you mean 'work'"),
        ("hourly", {"limits.max_runs_per_day": "60"}, "limits.max_runs_per_day", "only narrow"),
        ("hourly", {"window.days": ""}, "window.days", "at least 1"),
        ("hourly", {"description": "a\0"}, "", "NUL"),
        ("both", {"triggers.1.upstreams.0.job": "frist"}, "triggers.1.upstreams.0.job", "unknown job"),
        ("both", {"triggers.0.when": "=="}, "triggers.0.when", "JSONPath"),
        ("both", {"triggers.1:name": "a"}, "triggers.1", "listed twice"),
        ("both", {"triggers.1:name": ""}, "triggers.1", "needs a name"),
        ("both", {"triggers.1:name": "a b"}, "triggers.1", "not a name"),
        ("both", {"type": "nonsense"}, "type", "Unknown type"),
    ],
)
def test_an_error_is_at_its_field_and_saves_nothing(hub, admin, name, values, field, cause):
    before = hub.trigger(name).spec
    page = changing(admin, hub.trigger(name)).fill(values).press()
    assert page.errors.keys() == {field}
    assert cause.lower() in page.errors[field].lower()
    assert hub.trigger(name).spec == before


def test_broken_json_is_not_taken_for_text(admin):
    form = adding(admin, Job, kind="http", name="call", url="http://127.0.0.1:1/").fill({"json": '{"a": 1'}).press()
    assert "not valid JSON" in form.errors["json"]
    assert form.data["json"] == ['{"a": 1']


def test_a_name_that_is_taken_is_refused(admin):
    page = adding(admin, Trigger, type="manual", job="work", name="hourly").press()
    assert (page.response.status_code, page.errors) == (409, {"": "There is a trigger 'hourly' already."})


def test_the_enabled_box_pauses_and_resumes(hub, admin):
    for box, enabled in (("", False), ("on", True)):
        changing(admin, hub.trigger("hourly")).save({"enabled": box})
        assert hub.trigger("hourly").enabled is enabled


def test_a_generated_token_is_shown_once_and_can_be_replaced(hub, admin):
    response = adding(admin, Trigger, type="webhook").save({"name": "hook", "job": "work"})
    hub.tokens["hook"] = token = token_in(response)
    assert "no-store" in response["Cache-Control"]
    assert hub.webhook("hook").status_code == 202
    form = changing(admin, hub.trigger("hook"))
    kept = [form.response.content, admin.cookies, [session.get_decoded() for session in Session.objects.all()]]
    assert token not in str(kept)

    replaced = token_in(admin.post(form.path, {"_rotate": "", "overlap": "0s"}))
    assert hub.webhook("hook").status_code == 401
    hub.tokens["hook"] = replaced
    assert hub.webhook("hook").status_code == 202
    assert "not a duration" in notes(admin.post(form.path, {"_rotate": "", "overlap": "long"}, follow=True))


def test_a_secret_is_never_shown(admin):
    assert adding(admin, Secret, name="key").press().errors == {"value": "Is required"}
    refused = adding(admin, Secret).fill({"name": "a b", "value": "hunter2"}).press()
    assert refused.errors.keys() == {"name"}
    adding(admin, Secret).save({"name": "key", "value": "hunter2\r\nline"})
    secret = Secret.objects.get()
    assert secret.reveal() == "hunter2\nline"
    for page in (refused.response, changing(admin, secret).response, admin.get(url(Secret))):
        assert b"hunter2" not in page.content


@pytest.mark.parametrize(
    ("typed", "stored"), [("key\r\n", "key"), ("\r\nkey\r\n\r\n", "key"), ("two\r\nlines\r\n", "two\nlines\n")]
)
def test_a_secret_of_one_line_has_no_line_break(hub, admin, typed, stored):
    adding(admin, Secret).save({"name": "typed", "value": typed})
    hub.apply({"secrets": {"applied": {"value": typed.replace("\r", "")}}})
    assert [secret.reveal() for secret in Secret.objects.all()] == [stored, stored]


def test_a_space_around_a_secret_is_pointed_out(admin):
    assert "ends with a space" in notes(adding(admin, Secret).save({"name": "key", "value": "key "}))


def test_a_secrets_value_outlasts_errors_in_other_fields(hub, admin):
    hub.apply({"secrets": {"key": {"value": "old"}}})
    refused = changing(admin, Secret.objects.get()).fill({"value": "hunter2", "overlap": "long"}).press().press()
    assert (refused.errors.keys(), b"hunter2" in refused.response.content) == ({"overlap"}, False)
    assert "was saved" in notes(refused.save({"overlap": "1h"}))
    assert Secret.objects.get().reveal() == "hunter2"
    assert refused.fill({"_typed": Secret.objects.get().ciphertext}).press().response.status_code == 400


def test_a_form_that_is_sent_twice_makes_one_trigger_and_says_so(hub, admin):
    form = adding(admin, Trigger, type="webhook", name="hook", job="work")
    hub.tokens["hook"] = token_in(form.save())
    assert "had been saved already" in notes(form.save())
    assert hub.webhook("hook").status_code == 202


@pytest.mark.parametrize("interface", ["admin", "dashboard"])
def test_sending_a_rotation_again_does_not_end_the_overlap(hub, admin, interface):
    hub.apply({"triggers": {"hook": {"type": "webhook", "job": "work"}}})
    pk, first = hub.trigger("hook").pk, hub.tokens["hook"]
    path = url(Trigger, "change", pk) if interface == "admin" else reverse("dashboard:rotate_token", args=[pk])
    ((name, seen),) = re.findall(r'name="(_?replaces)" value="(.+?)"', admin.get(path).text)
    second = token_in(admin.post(path, {"_rotate": "", "overlap": "1h", name: seen}))
    again = admin.post(path, {"_rotate": "", "overlap": "1h", name: seen}, follow=True).text
    assert "was already replaced" in again and "thw_" not in again
    for hub.tokens["hook"] in (first, second):
        assert hub.webhook("hook").status_code == 202


def test_a_schedule_is_shown_in_words_with_its_next_slots(hub, admin):
    def shown(form):
        return " ".join(strip_tags(form.response.text).split())

    weekdays = adding(admin, Trigger, cron="30 6 * * 1-5", timezone="Europe/Berlin")
    assert "Monday through Friday (Europe/Berlin) Tue 2027-03-02 06:30:00 CET" in shown(weekdays)
    assert "Next slots cron: " in shown(adding(admin, Trigger, cron="61 * * * *"))
    hub.advance("20m")
    hourly = changing(admin, hub.trigger("hourly"))
    assert "Every 1h Mon 2027-03-01 13:00:00 UTC" in shown(hourly)
    assert "Every 2h Mon 2027-03-01 14:20:00 UTC" in shown(hourly.fill({"every": "2h"}).press("_redraw"))
    inner = changing(admin, hub.trigger("both")).fill({"triggers.0.type": "cron"}).press("_redraw")
    assert "Tue 2027-03-02 00:00:00 UTC" in shown(inner.fill({"triggers.0.cron": "@daily"}).press("_redraw"))


def test_saving_shows_its_warnings(admin):
    form = adding(admin, Trigger, name="night", job="work", cron="30 2 * * *", timezone="Europe/Berlin")
    assert "2027-03-28" in notes(form.save())


def test_a_backtest_shows_what_an_edit_would_do_and_saves_nothing(hub, admin):
    hub.jump("12h")
    audited = AuditEntry.objects.count()
    page = changing(admin, hub.trigger("hourly")).fill({"every": "2h"}).press("_backtest")
    assert "12 firings become 6" in page.response.content.decode()
    assert (hub.trigger("hourly").settings.dump()["every"], AuditEntry.objects.count()) == ("1h", audited)
    page.save()
    assert hub.trigger("hourly").settings.dump()["every"] == "2h"


def test_deleting_says_what_is_in_the_way(hub, admin):
    def delete(row):
        return notes(admin.post(url(type(row), "delete", row.pk), {"post": "yes"}, follow=True))

    assert "needed by trigger 'both.b'" in delete(hub.job("first"))
    delete(hub.trigger("both"))
    delete(hub.job("first"))
    assert list(AuditEntry.objects.filter(action="delete").order_by("pk").values_list("name")) == [
        ("both",),
        ("first",),
    ]
    assert [job.name for job in Job.objects.all()] == ["work"]


def test_choices_and_writes_stay_within_a_namespace(hub):
    hub.apply({"namespace": "crm", "jobs": {"work": {"kind": "command", "command": ["true"]}}})
    client = signed_in("admin", "crm")
    form = adding(client, Trigger, type="manual", name="mine")
    assert form.options["namespace"] == ["crm"]
    assert client.get("/admin/suggest/", {"field": "job", "namespace": "crm"}).json() == {"names": ["work"]}
    for values in ({"job": "default:work"}, {"job": "work", "namespace": "default"}):
        assert form.fill(values).press().response.status_code == 403
    form.save({"namespace": "crm"})
    assert hub.trigger("crm:mine").job == hub.job("crm:work")
    assert [client.get(url(model, "add")).status_code for model in (Job, Source, Secret)] == [403, 403, 200]


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ({"field": "upstreams.0.job", "q": "WO"}, ["work"]),
        ({"field": "job", "q": "fi", "namespace": "crm"}, ["default:first"]),
        ({"field": "window.timezone", "q": "berl"}, ["Europe/Berlin"]),
        ({"field": "namespace"}, ["default"]),
        ({"field": "source", "q": "\0"}, []),
    ],
)
def test_suggestions(admin, query, names):
    assert admin.get("/admin/suggest/", query).json() == {"names": names}
