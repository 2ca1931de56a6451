"""The admin in Chromium, on a real hub."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.browser import browse, check_accessible
from tests.support.live import LiveHub

pytestmark = pytest.mark.standalone
expect.set_options(timeout=30_000)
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
        add_row(page, "triggers.0.triggers.0.map")
        field(page, "triggers.0.triggers.0.map.0:name").fill("who")
        field(page, "triggers.0.triggers.0.map.0.path").fill("$.name")
        check_accessible(page)
        page.get_by_role("button", name="Save", exact=True).click()
        address, token = (page.locator(".hub-panel code").nth(index).inner_text() for index in (0, 1))
        page.get_by_role("button", name="Copy").click()
        expect(page.get_by_role("button", name="Copied")).to_be_visible()

        answer = httpx.post(address, json={"name": MARKUP}, headers={"X-Trigger-Token": token}, trust_env=False).json()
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
        page.get_by_role("button", name="Add another Role").click()
        expect(page.locator("[name=grants-1-role]")).to_be_visible()
        for path in ("auth/user/1/change/", "triggerhub/token/add/", "triggerhub/auditentry/", "password_change/"):
            assert page.goto(f"/admin/{path}").ok
        page.goto("/api/v1/docs")
        page.locator('[data-path="/api/v1/triggers/monitoring/stats"]').click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text("total_triggers")
