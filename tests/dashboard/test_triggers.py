import pytest

from monitoring.why import why
from tests.dashboard.samples import TRIGGERS, change_orders, furnish
from tests.dashboard.visitor import content_of, text_of
from triggerhub.models import Backfill, Decision


@pytest.fixture(autouse=True)
def furnished(hub):
    furnish(hub)


def test_each_type_opens_with_why(hub, admin):
    for name in TRIGGERS:
        assert why(hub.trigger(name), hub.clock.now()).sentence in admin.read(f"/triggers/{name}/")


def test_a_schedule_is_told_in_words_with_its_slots_and_clock_changes(admin):
    page = admin.read("/triggers/nightly/")
    assert "At 02:30 (Europe/Berlin)" in page
    assert "2027-03-02 01:30:00 UTC" in page
    assert "On 2027-03-28 the clocks in Europe/Berlin skip 02:30" in page


def test_decisions_are_found_by_event_id_and_held_events_are_discarded(hub, admin):
    for id in ("first", "second"):
        hub.webhook("hook", {"who": f"{id}-caller"}, id=id)
    found = admin.get("/triggers/hook/", {"event_id": "first"}).context["decisions"].rows
    assert [decision.event_id for decision in found] == ["first"]
    assert "No event with exactly this id" in admin.read("/triggers/hook/", event_id="third")
    assert "Held events 1" in admin.read("/triggers/hook/")
    admin.press("discard-held", hub.trigger("hook"))
    assert hub.verdicts("hook") == ["queued", "skipped.discarded"]


def test_a_dry_run_writes_nothing_and_a_fire_leads_to_its_execution(hub, admin):
    fields = {"payload": '{"who": "Ada"}'}
    assert "It would be queued." in admin.send("/triggers/hook/fire/", dry_run="yes", **fields)
    assert hub.verdicts("hook") == []
    assert admin.post("/triggers/hook/fire/", fields).url == f"/executions/{hub.executions()[0].id}/"
    assert hub.arguments("greet", "who") == ["Ada"]
    assert "The event is held." in admin.send("/triggers/hook/fire/", **fields)
    assert "Refused: The event has no $.who" in admin.send("/triggers/hook/fire/", payload="{}")
    assert "Enter a valid JSON." in admin.send("/triggers/hook/fire/", payload="{")


def test_an_open_join_shows_who_came_and_can_be_discarded(hub, admin):
    hub.perform("extract", day="Monday")
    hub.perform("extract", day="Tuesday")
    assert "day=Monday" in admin.read("/triggers/ready/").partition("Open joins")[2]
    monday = Decision.objects.filter(status="waiting").earliest("id")
    admin.press("discard-join", hub.trigger("ready"), part=monday.join_key)
    assert hub.verdicts("ready") == ["skipped.discarded", "waiting.join"]
    hub.perform("export", day="Tuesday")
    contributors = admin.read("/triggers/ready/").partition("Contributors")[2].partition("History")[0]
    assert "extract" in contributors and "export" in contributors


def test_a_composite_shows_its_tree_and_what_has_fired(hub, admin):
    hub.fire("both.approval")
    tree = admin.read("/triggers/both/").partition("Sub-triggers")[2].partition("Open joins")[0]
    assert "manual approval When it is fired by hand has fired composite either" in tree
    assert "webhook call" in tree


def test_a_changed_source_is_shown_against_its_baseline_until_that_is_accepted(hub, admin):
    change_orders(hub)
    response = admin.get("/triggers/changed/")
    assert "Rows went from 100 to 200 (+100.0%). 1.000 0.05 exceeded" in text_of(response)
    total = next(drawn for drawn in response.context["histograms"] if drawn.column.name == "total")
    assert total.ends == ("-20", "49")
    assert total.buckets[0].shares.startswith("0% → 1") and total.buckets[-1].shares.endswith("→ 0%")
    shown = response.context["details"]["profile"]["id"]
    assert "The present profile is its baseline." in admin.press("accept", hub.trigger("changed"), part=shown)
    assert "Rows stayed at 200." in admin.read("/triggers/changed/")
    assert "A worker is checking its source." in admin.press("evaluate", hub.trigger("changed"))
    assert "Only a data_change trigger" in admin.press("accept", hub.trigger("hook"), part=shown)


def test_a_backfill_is_previewed_then_shows_progress_and_can_be_cancelled(hub, admin):
    path, asked = "/triggers/nightly/backfill/", {"start": "2027-02-01", "end": "2027-02-05", "concurrency": 1}
    preview = admin.post(path, asked)
    assert "5 slots would run." in text_of(preview)
    previewed = preview.context["asked"]
    assert "6 slots would run." in admin.send(path, **asked | {"end": "2027-02-06"}, previewed=previewed)
    assert not Backfill.objects.exists()
    assert "Started a backfill of 5 slots." in admin.send(path, **asked, previewed=previewed)
    hub.end("extract")
    assert "0 of 5 slots ended · 1 waiting at a join" in admin.read("/triggers/nightly/")
    admin.press("cancel-backfill", hub.trigger("nightly"), part=Backfill.objects.get().pk)
    assert "4 cancelled" in admin.read("/triggers/nightly/")
    assert "Is before the start" in admin.send(path, **asked | {"end": "2027-01-01"})


def test_a_rotated_token_is_shown_once_and_works(hub, admin):
    assert hub.tokens["hook"] not in admin.read("/triggers/hook/")
    response = admin.post("/triggers/hook/rotate-token/", {"overlap": "0s"})
    token = content_of(response, "token")
    assert content_of(response, "curl-with-token").startswith(f"WEBHOOK_TOKEN={token}\n")
    assert "no-store" in response.headers["Cache-Control"]
    assert token not in admin.read("/triggers/hook/")
    hub.tokens["hook"] = token
    assert hub.webhook("hook", {"who": "Ada"}).status_code == 202
    assert "is not a duration" in admin.send("/triggers/hook/rotate-token/", overlap="soon")
    assert "has no generated token" in admin.send("/triggers/nightly/rotate-token/", overlap="1h")
