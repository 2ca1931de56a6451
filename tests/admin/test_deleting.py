"""What the delete page says beforehand, and what is left afterwards."""

import re
from html import unescape

import pytest
import yaml
from django.utils.html import strip_tags

from tests.admin.pages import Form, changing, url
from tests.admin.test_lists import HISTORY, backfill
from triggerhub.config.editing import shape_of
from triggerhub.models import AuditEntry, Job, Secret, Source, Trigger

MANIFEST = """
secrets: {key: {value: hunter2}}
sources: {orders: {path: orders.csv}}
jobs:
  work: {kind: command, command: ["true"], source: orders, env: {KEY: "{{ secrets.key }}"}}
triggers:
  daily: {type: cron, cron: "@daily", job: work}
  both: {type: composite, job: work, triggers: {a: {type: manual}, hook: {type: webhook}}}
"""


@pytest.fixture(autouse=True)
def defined(hub):
    hub.apply(MANIFEST)


def delete_page(client, row):
    return Form(client, url(type(row), "delete", row.pk))


def words(response):
    return " ".join(unescape(strip_tags(response.text)).split())


def test_it_lists_what_forbids_it_and_offers_no_button(hub, admin):
    hub.fire("both.a")
    for row, obstacle in [
        (hub.job("work"), "needed by trigger"),
        (Source.objects.get(), "needed by job 'work'"),
        (Secret.objects.find("key"), "needed by job 'work'"),
        (hub.trigger("both"), "has 1 accepted events waiting"),
        (hub.trigger("both.a"), "part of the composite 'both'"),
    ]:
        page = delete_page(admin, row)
        assert obstacle in words(page.response) and 'value="Delete"' not in page.response.text
        assert obstacle in words(page.press().response) and type(row).objects.filter(pk=row.pk).exists()


def test_it_lists_what_goes_and_what_runs(hub, admin):
    said = words(delete_page(admin, hub.trigger("both")).response)
    assert "Its input \u201cboth.a\u201d" in said and "webhook/both.hook, and its token" in said
    backfill(hub, "daily")
    hub.end()
    (running,) = hub.claim()
    page = delete_page(admin, hub.trigger("daily"))
    assert "The record of 1 backfill." in words(page.response) and f"{running.pk}: running" in words(page.response)
    page.save()
    hub.finish(running)
    assert [execution.status for execution in hub.executions()] == ["success", "success"]


def test_the_audit_trail_keeps_definitions_and_words_changes(hub, admin):
    made = hub.trigger("daily").settings.dump()
    changing(admin, hub.trigger("daily")).save({"cron": "@hourly", "jitter": "1m"})
    changing(admin, hub.trigger("daily")).save({"jitter": ""})
    last = shape_of(hub.trigger("daily"))
    delete_page(admin, hub.trigger("daily")).save()
    listed = words(admin.get(url(AuditEntry, name="default:daily")))
    assert "cron changed from @daily to @hourly; jitter set to 1m" in listed and "jitter removed (it was 1m)" in listed
    kept = {}
    for entry in AuditEntry.objects.filter(name="daily").exclude(action="update"):
        (text,) = re.findall(r"<pre>(.*?)</pre>", changing(admin, entry).response.text, re.DOTALL)
        kept[entry.action] = yaml.safe_load(unescape(text))
    assert (kept["create"], kept["delete"] | {"enabled": True}) == (made, last)


def test_the_audit_trail_never_has_a_secrets_value(hub):
    hub.apply({"jobs": {}}, prune=True)
    hub.api.call("DELETE", "secrets/key")
    assert AuditEntry.objects.filter(kind="secret").count() == 2
    assert "hunter2" not in str(list(AuditEntry.objects.values()))


def test_no_link_in_the_history_of_what_was_deleted_is_dead(hub, admin):
    hub.fire("daily")
    hub.end(status="failed")
    for row in (hub.trigger("daily"), hub.trigger("both"), hub.job("work")):
        delete_page(admin, row).save()
    assert not (Trigger.objects.exists() or Job.objects.exists())
    pages = [url(model, "change", row.pk) for model in HISTORY for row in model.objects.all()]
    links = {link for page in pages for link in re.findall(r'<a href="(/[^"]*)"', admin.get(page).text)}
    assert any(link.startswith("/executions/") for link in links)
    assert {link for link in links if admin.get(unescape(link), follow=True).status_code != 200} == set()


@pytest.mark.parametrize("away", [{"auth": {"secret": "key"}}, {"auth": "none"}, {"type": "manual"}])
@pytest.mark.parametrize("deleted", [False, True])
def test_a_retired_token_never_works_again(hub, away, deleted):
    hook = {"type": "webhook", "job": "work"}
    hub.apply({"triggers": {"hook": hook}})
    retired = hub.tokens["hook"]
    hub.apply({"triggers": {"hook": hook | away}})
    if deleted:
        assert hub.api.call("DELETE", "triggers/hook").status_code == 204
    hub.apply({"triggers": {"hook": hook}})
    assert hub.webhook("hook").status_code == 202
    hub.tokens["hook"] = retired
    assert hub.webhook("hook").status_code == 401


def test_a_token_outlasts_other_edits(hub):
    hub.apply(MANIFEST.replace("{type: webhook}", "{type: webhook, path: new}"))
    assert Secret.objects.filter(generated=True).get().reveal() == hub.tokens["both.hook"]
