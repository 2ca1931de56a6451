"""Lists, their cost, and the actions on their rows."""

import re
from html import unescape

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext

from monitoring.admin import site
from tests.admin.pages import Form, act, changing, notes, signed_in, url
from triggerhub.actions import backfilling
from triggerhub.admin import bulk
from triggerhub.models import (
    AuditEntry,
    Backfill,
    Decision,
    Execution,
    Grant,
    Job,
    Maintenance,
    Secret,
    Source,
    Trigger,
    TriggerKey,
)
from triggerhub.values.roles import COMMAND_LINE

HISTORY = (Execution, Decision, AuditEntry, Backfill)


def populate(hub, namespace, count):
    names = [f"n{index}" for index in range(count)]
    hub.apply(
        {
            "namespace": namespace,
            "secrets": {name: {"value": "x"} for name in names},
            "sources": {name: {"path": "x.csv"} for name in names},
            "jobs": {name: {"kind": "command", "command": ["true"], "source": name} for name in names},
            "triggers": {
                name: {"type": "cron", "cron": "@daily", "job": name, "cooldown_seconds": 90} for name in names
            },
        }
    )
    for name in names:
        hub.fire(f"{namespace}:{name}")
        Grant.objects.create(user=User.objects.create(username=f"{namespace}-{name}"), role="viewer")


def backfill(hub, name):
    request = backfilling.BackfillRequest(start="2027-01-01", end="2027-01-02")
    return backfilling.start(COMMAND_LINE, hub.trigger(name), request)


def rows(client, model, **query):
    return list(client.get(url(model, **query)).context["cl"].result_list)


def queries(client, path):
    client.get(path)  # Fills the caches that all requests share.
    with CaptureQueriesContext(connection) as captured:
        assert client.get(path).status_code == 200
    return [query["sql"] for query in captured if "triggerhub_definitionsversion" not in query["sql"]]


def test_queries_do_not_grow_with_the_rows(hub, admin):
    populate(hub, "few", 1)
    backfill(hub, "few:n0")
    shown = [model for model in site.pages if model.objects.exists()]
    paths = ["/admin/", *map(url, site.pages), *(url(model, "change", model.objects.last().pk) for model in shown)]
    paths += [url(model, "add") for model in site.pages if model not in (*HISTORY, Maintenance, TriggerKey)]
    before = {path: len(queries(admin, path)) for path in paths}
    populate(hub, "many", 6)
    backfill(hub, "many:n0")
    assert {path: len(queries(admin, path)) for path in paths} == before
    assert max(before.values()) <= 10


@pytest.mark.parametrize("model", HISTORY)
def test_history_is_paged_by_key_and_never_counted(hub, admin, model, monkeypatch):
    monkeypatch.setattr(type(site.get_model_admin(model)), "list_per_page", 2)
    populate(hub, "a", 3)
    for index in range(3):
        backfill(hub, f"a:n{index}")
    seen, query = [], "?o=3.7&all="
    while query:
        for sql in queries(admin, url(model) + query):
            assert not re.search(r"COUNT\(|OFFSET", sql)
            assert re.findall(r'ORDER BY "\w+"\.(.*) LIMIT', sql) in ([], ['"id" DESC'])
        page = admin.get(url(model) + query).context["cl"]
        seen, query = seen + page.result_list, page.older_url
    assert seen == list(model.objects.order_by("-pk"))


def test_cards_lead_to_the_triggers_that_they_count(hub, admin):
    populate(hub, "a", 3)
    hub.end("n0", "failed")
    act(admin, "pause", hub.trigger("a:n1"))
    front = admin.get("/admin/")
    stats = front.context["stats"]
    assert (stats.total_triggers, stats.active_triggers, stats.failed_triggers, stats.in_cooldown) == (3, 2, 1, 1)
    for status, names in {"active": ["n0", "n2"], "failed": ["n0"], "cooldown": ["n0"]}.items():
        assert url(Trigger, status=status) in front.content.decode()
        assert [row.name for row in rows(admin, Trigger, status=status)] == names
    listed = admin.get(url(Trigger, q="n0", type="cron")).content.decode()
    assert all(text in listed for text in ("th-blue", "th-failed", "1m 30s"))


def test_only_the_declared_filters_apply(hub, admin):
    populate(hub, "a", 1)
    assert rows(admin, User, password__startswith="x") == rows(admin, User) != []
    refused = admin.get(url(Execution, status="fine"))
    assert (refused.context["cl"].result_list, list(refused.context["cl"].filter_form.errors)) == ([], ["status"])
    assert admin.get(url(Execution, after="x")).status_code == 302
    selection = {"action": "stop", "_selected_action": "x"}
    assert "not a valid UUID" in notes(admin.post(url(Execution), selection, follow=True))


def test_a_name_is_found_as_it_is_shown_and_beside_its_namespace(hub, admin):
    for namespace in ("default", "team"):
        populate(hub, namespace, 1)
        backfill(hub, f"{namespace}:n0")
    keys = [
        (Execution, "trigger"),
        (Execution, "job"),
        (Decision, "trigger"),
        (Backfill, "trigger"),
        (AuditEntry, "name"),
    ]
    for model, key in keys + [(model, "q") for model in (Trigger, Job, Source, Secret)] + [(Trigger, "source_id")]:
        for query in ({key: "team:n0"}, {key: "n0", "namespace": "team"}):
            found = [row.trigger if model is Backfill else row for row in rows(admin, model, **query)]
            assert {row.namespace for row in found} == {"team"}, (model, query)


def test_filters_and_order_last_through_sorting_actions_and_a_rows_page(hub, admin):
    populate(hub, "a", 1)
    query = {"type": "cron", "q": "n", "o": "-1"}
    listed = admin.get(url(Trigger, **query))
    assert '<input type="hidden" name="o" value="-1">' in listed.text
    page = unescape(re.search(r'href="([^"]*/change/[^"]*)"', listed.text)[1])
    action = unescape(re.search(r'class="hub-actions" method="post" action="([^"]*)"', admin.get(page).text)[1])
    choice = {"action": "pause", "index": 0, "_selected_action": hub.trigger("a:n0").pk, "_stay": ""}
    page = admin.post(action, choice).url
    assert Form(admin, page).save().wsgi_request.GET.dict() == query


def test_lists_and_cards_hold_only_ones_own_namespaces(hub):
    for namespace in ("ours", "theirs"):
        populate(hub, namespace, 1)
        backfill(hub, f"{namespace}:n0")
    viewer = signed_in("viewer", "ours")
    for model in (Trigger, Job, Source, Execution, Decision, AuditEntry):
        assert {row.namespace for row in rows(viewer, model)} == {"ours"}
    assert [row.trigger.namespace for row in rows(viewer, Backfill)] == ["ours"]
    assert viewer.get("/admin/").context["stats"].total_triggers == 1


def test_an_action_checks_the_role_for_each_row(hub):
    for namespace in ("ours", "watched", "hidden"):
        populate(hub, namespace, 1)
    operator = signed_in("operator", "ours")
    Grant.objects.create(user=operator.user, role="viewer", namespace="watched")
    said = notes(act(operator, "pause", *Trigger.objects.all()))
    assert "done for 1 of 2" in said and "takes the operator role in namespace 'watched'" in said
    assert [str(row) for row in Trigger.objects.filter(enabled=False)] == ["ours:n0"]
    assert AuditEntry.objects.get(action="disable").actor == operator.user.username
    assert changing(operator, hub.trigger("watched:n0")).response.context["row_actions"] == []


def test_run_state_has_actions_and_no_fields(hub, admin):
    populate(hub, "a", 1)
    (execution,) = hub.executions()
    assert changing(admin, execution).data.keys() == {"csrfmiddlewaretoken"}
    assert "Only a finished execution" in notes(act(admin, "redrive", execution))
    act(admin, "stop", execution)
    act(admin, "redrive", execution)
    assert [execution.status for execution in hub.executions()] == ["stopped", "queued"]
    hub.end(status="failed")
    act(admin, "reset_cooldown", hub.trigger("a:n0"))
    assert "queued" in notes(act(admin, "fire", hub.trigger("a:n0")))
    act(admin, "cancel", backfill(hub, "a:n0"))
    assert Backfill.objects.get().status == "cancelled"


@pytest.mark.parametrize("model", [Trigger, Job, Source, Execution])
def test_every_action_answers_in_words(hub, admin, model):
    populate(hub, "a", 1)
    (hub.folder / "x.csv").write_text("a\n1\n")
    for action in site.get_model_admin(model).actions:
        assert f"{action.short_description}: done for" in notes(act(admin, action.__name__, model.objects.first()))


def test_discarding_asks_first_and_spares_what_arrives_meanwhile(hub, admin):
    populate(hub, "a", 1)
    hub.end()
    hub.apply({"namespace": "a", "triggers": {"slow": {"type": "webhook", "job": "n0", "delay": "1h"}}})
    hub.webhook("a:slow", id="seen")
    choice = {"action": "discard_held_events", "index": 0, "_selected_action": hub.trigger("a:slow").pk}
    question = Form(admin, url(Trigger), admin.post(url(Trigger), choice))
    hub.webhook("a:slow", id="later")
    assert hub.trigger("a:slow").held == 2
    question.press("_confirmed")
    assert [decision.status for decision in hub.decisions("a:slow")] == ["skipped", "held"]


def test_an_action_on_too_many_rows_is_refused(hub, admin, monkeypatch):
    monkeypatch.setattr(bulk, "MOST_ROWS", 1)
    populate(hub, "a", 2)
    assert "narrow the list" in notes(act(admin, "pause", *Trigger.objects.all()))
    assert not Trigger.objects.filter(enabled=False).exists()
