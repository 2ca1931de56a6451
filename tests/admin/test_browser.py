"""The admin in Chromium, on a real hub."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.browser import browse, check_accessible
from tests.support.live import PASSWORD, LiveHub
from tests.support.servers import LOOPBACK

pytestmark = pytest.mark.standalone
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with LiveHub(tmp_path_factory.mktemp("admin")) as hub:
        hub.start()
        yield hub


def field(page, name):
    return page.locator(f'[id="id_{name}"]')


def add_row(page, rows):
    before = page.locator(f'[name="{rows}:rows"]').count()
    field(page, f"{rows}:add").click()
    expect(page.locator(f'[name="{rows}:rows"]')).to_have_count(before + 1)


def test_a_job_and_a_nested_composite_are_made_and_fire(running):
    with browse(running) as page:
        page.goto("/admin/")
        page.get_by_label("Add to jobs").click()
        page.get_by_label("Name", exact=True).fill("greet")
        page.get_by_label("Description").fill(MARKUP)
        for word in ("{{ who }}", "echo"):
            add_row(page, "command")
            expect(page.locator(":focus")).to_have_attribute("type", "text")
            page.keyboard.type(word)
        page.get_by_label("Move row 2 up").click()
        expect(page.get_by_label("Command: value").first).to_have_value("echo")
        page.get_by_role("button", name="Save", exact=True).click()
        expect(field(page, "command:errors")).to_contain_text("placeholder 'who'")
        expect(page.get_by_label("Description")).to_have_value(MARKUP)
        add_row(page, "parameters")
        field(page, "parameters.0:name").fill("who")
        page.keyboard.press("Enter")
        expect(page.locator(".messagelist")).to_contain_text("was saved")

        page.get_by_label("Add to triggers").click()
        field(page, "type").select_option("composite")
        field(page, "name").fill("either")
        field(page, "triggers.0:name").fill("inner")
        field(page, "job").press_sequentially("gr")
        expect(page.locator("#suggestions option")).to_have_text(["greet"])
        field(page, "job").fill("greet")
        field(page, "triggers.0.type").select_option("composite")
        field(page, "triggers.0.triggers.0:name").fill("hook")
        field(page, "triggers.0.triggers.0.type").select_option("webhook")
        expect(field(page, "triggers.0.triggers.0.path")).to_be_visible()
        field(page, "triggers.0.triggers.0:ARGUMENTS").locator("summary").first.click()
        add_row(page, "triggers.0.triggers.0.map")
        field(page, "triggers.0.triggers.0.map.0:name").fill("who")
        field(page, "triggers.0.triggers.0.map.0.path").fill("$.name")
        check_accessible(page)
        page.get_by_role("button", name="Save", exact=True).click()
        address, token = (page.locator(".hub-panel code").nth(index).inner_text() for index in (0, 1))
        page.get_by_role("button", name="Copy").click()
        expect(page.get_by_role("button", name="Copied")).to_be_visible()

        answer = httpx.post(address, json={"name": MARKUP}, headers={"X-Trigger-Token": token}, **LOOPBACK).json()
        assert running.ended(answer["execution_id"])["status"] == "success"
        page.goto(f"/admin/triggerhub/execution/{answer['execution_id']}/change/")
        expect(page.locator(".field-arguments")).to_contain_text(MARKUP)

        page.goto("/admin/")
        page.get_by_role("link", name="In Cooldown").click()
        check_accessible(page)
        page.get_by_role("link", name="either").click()
        page.get_by_role("button", name="Save and continue editing").click()
        expect(page.locator(".messagelist")).to_contain_text("is unchanged")
        page.get_by_label("Action").select_option("Reset cooldown")
        page.get_by_role("button", name="Go", exact=True).click()
        expect(page.locator(".messagelist")).to_contain_text("done for 1 of 1")
        page.get_by_role("link", name="Open in the dashboard").click()
        expect(page.locator("h1")).to_contain_text("either")


def test_djangos_own_pages_and_the_apis_documentation_work_under_the_policy(running):
    with browse(running, color_scheme="dark") as page:
        page.goto("/admin/auth/user/add/")
        page.get_by_role("button", name="Add another role").click()
        expect(page.locator("[name=grants-1-role]")).to_be_visible()
        for path in ("auth/user/1/change/", "triggerhub/token/add/", "triggerhub/auditentry/", "password_change/"):
            assert page.goto(f"/admin/{path}").ok
        page.goto("/api/v1/docs")
        page.locator('[data-path="/api/v1/triggers/monitoring/stats"]').click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text("total_triggers")


def save(page, name="Save"):
    page.get_by_role("button", name=name, exact=True).click()


def sign_in(page):
    page.wait_for_url("**/login/**")
    page.fill("[name=username]", "admin")
    page.fill("[name=password]", PASSWORD)
    page.keyboard.press("Enter")


def new_trigger(running, name, **settings):
    running.api.post("jobs", json={"name": "idle", "kind": "command", "command": ["true"]})
    made = running.api.post("triggers", json={"name": name, "job": "idle", "type": "manual"} | settings)
    return f"/admin/triggerhub/trigger/{made.raise_for_status().json()['id']}/change/"


def test_a_double_click_and_a_reload_each_act_once(running):
    new_trigger(running, "other")
    with browse(running) as page:
        posts = []
        page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
        page.goto("/admin/triggerhub/trigger/add/?type=webhook&job=idle&name=once")
        page.get_by_role("button", name="Save", exact=True).evaluate(
            "async button => { button.click(); await new Promise(done => setTimeout(done, 5)); button.click() }"
        )
        address, first = (page.locator(".hub-panel code").nth(index).inner_text() for index in (0, 1))
        page.reload()
        page.get_by_text("Replace its token").click()
        save(page, "Make a new token")
        second = page.locator(".hub-token").inner_text()
        page.reload()
        expect(page.locator("h1")).to_have_text("Change trigger")
        assert len(posts) == 2
    for token in (first, second):
        assert httpx.post(address, headers={"X-Trigger-Token": token}, **LOOPBACK).status_code == 202


def test_edits_outlast_an_action_and_an_ended_login(running):
    path = new_trigger(running, "drafted", type="event", events=["a"])
    with browse(running) as page:
        page.goto(path)
        field(page, "description").fill("Typed")
        add_row(page, "events")
        page.keyboard.type("b")
        page.get_by_label("Action").select_option("Pause")
        save(page, "Go")
        expect(page.locator("#draft")).to_be_visible()
        expect(field(page, "events.1")).to_have_value("b")
        expect(field(page, "enabled")).not_to_be_checked()

        for step in (field(page, "events:add"), page.get_by_role("button", name="Save", exact=True)):
            page.context.clear_cookies(name="sessionid")
            step.click()
            sign_in(page)
            expect(field(page, "description")).to_have_value("Typed")
        save(page, "Save and continue editing")
        expect(page.locator(".messagelist")).to_contain_text("was saved")
        expect(page.locator("#draft")).to_be_hidden()
        saved = running.api.get("triggers/drafted").json()
        assert (saved["description"], saved["events"], saved["enabled"]) == ("Typed", ["a", "b"], False)

        page.goto("/admin/auth/user/add/")
        field(page, "username").fill("newcomer")
        field(page, "password1").fill("not for the draft")
        save(page, "Add another role")
        page.locator("[name=grants-1-role]").select_option("viewer")
        page.context.clear_cookies(name="sessionid")
        save(page)
        expect(page.locator("h1")).to_contain_text("Sign in")
        assert "not for the draft" not in page.evaluate("JSON.stringify(sessionStorage)")
        sign_in(page)
        expect(page.get_by_text("Type the password or secret again")).to_be_visible()
        expect(page.locator("[name=grants-1-role]")).to_have_value("viewer")
        save(page, "Discard them")
        expect(field(page, "username")).to_have_value("")


def test_leaving_a_form_with_edits_asks_first(running):
    with browse(running) as page:
        page.goto(new_trigger(running, "left"))
        field(page, "description").click()
        page.keyboard.type("Typed")
        asked = []
        page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
        page.get_by_role("link", name="Jobs", exact=True).click(no_wait_after=True)
        expect(field(page, "description")).to_have_value("Typed")
        assert asked == ["beforeunload"]


def test_a_tick_does_not_move_to_another_row_after_back(running):
    new_trigger(running, "tick-b")
    with browse(running) as page:
        page.goto("/admin/triggerhub/trigger/?q=tick")
        page.get_by_label("Select tick-b").check()
        page.get_by_role("link", name="tick-b").click()
        expect(page.locator("h1")).to_have_text("Change trigger")
        new_trigger(running, "tick-a")
        page.go_back()
        expect(page.get_by_label("Select tick-a")).not_to_be_checked()


def test_a_schedule_is_explained_as_it_is_typed(running):
    with browse(running) as page:
        page.goto("/admin/triggerhub/trigger/add/")
        field(page, "cron").press_sequentially("30 6 * * 1")
        expect(page.locator(".hub-preview")).to_contain_text("Monday (UTC)")
        field(page, "timezone").fill("Asia/Tokyo")
        expect(page.locator(".hub-preview div")).to_contain_text(["06:30:00 JST"] * 5)
        expect(field(page, "timezone")).to_be_focused()
        check_accessible(page)
