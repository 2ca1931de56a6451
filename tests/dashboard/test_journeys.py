"""In Chromium, on a live hub. Any error in the console fails a test."""

import re
import subprocess

import pytest
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
MANIFEST = """
    namespace: journeys
    jobs:
      fetch:
        kind: command
        shell: echo '{"file":"fetched.csv"}' > "$TRIGGERHUB_OUTPUT"
        parameters: {day: {type: string, default: Monday}}
      store:
        kind: command
        command: [echo, "Stored {{ path }} for {{ day }}"]
        parameters: {day: {type: string}, path: {type: string}}
      say: {kind: command, command: [echo, "Said {{ text }}"], parameters: {text: {type: string, default: hi}}}
      linger: {kind: command, shell: "echo one; until [ -e go ]; do sleep 0.1; done; echo two; sleep 600"}
    triggers:
      resting: {type: manual, job: say, cooldown_seconds: 330}
      called: {type: webhook, job: say, cooldown_seconds: 0, map: {text: $.message.text}}
      pick-a: {type: manual, job: say}
      pick-b: {type: manual, job: say}
      yearly: {type: cron, job: say, cron: "0 12 1 1 *"}
"""


@pytest.fixture(scope="module", autouse=True)
def applied(running):
    running.apply(MANIFEST)


def run(page, job, **arguments):
    page.goto(f"/jobs/journeys:{job}/")
    page.get_by_role("link", name="Run", exact=True).click()
    for name, value in arguments.items():
        page.get_by_label(name, exact=True).fill(value)
    page.get_by_role("button", name="Run").click()
    page.wait_for_url("**/executions/*/")


def test_a_chain_is_made_in_the_browser_and_fires(page):
    run(page, "fetch")
    expect(page.locator("#outputs")).to_contain_text("fetched.csv")
    page.goto("/jobs/journeys:store/")
    page.get_by_role("link", name="Add trigger").click()
    page.get_by_label("Search jobs").fill("fet")
    expect(page.locator("[name=upstream]")).to_have_count(1)
    page.get_by_label("journeys:fetch", exact=True).check()
    expect(page.locator("#verdict")).to_contain_text("Map 'path'")
    expect(page.get_by_role("button", name="Save and enable")).to_be_disabled()
    page.get_by_role("combobox", name="path", exact=True).select_option(label="$.outputs.file = fetched.csv")
    page.get_by_text("View payload").click()
    expect(page.locator("#payload")).to_contain_text("$.outputs.file")
    page.get_by_role("button", name="Save and enable").click()
    expect(page.locator("#inbound")).to_contain_text("store-after-upstream")
    run(page, "fetch", day="Friday")
    page.locator("#chain a.job", has_text="store").click()
    expect(page.locator(".log")).to_have_text("Stored fetched.csv for Friday")


def test_a_countdown_ticks_and_is_reset(page):
    page.goto("/triggers/journeys:resting/")
    page.get_by_role("link", name="Fire or dry run").click()
    page.get_by_role("button", name="Dry run").click()
    expect(page.locator("#trial")).to_contain_text("It would be queued.")
    page.get_by_role("button", name="Fire", exact=True).click()
    expect(page.locator("#status")).to_have_text("success")
    page.goto("/?q=resting")
    countdown = page.locator("[data-style=countdown]")
    expect(countdown).to_have_text(re.compile(r"^[45]m( \d+s)?$"))
    page.route("**/?q=resting", lambda route: route.fulfill(status=204))  # So that only the browser can move it.
    expect(countdown).not_to_have_text(countdown.text_content())
    page.unroute_all()
    page.get_by_role("link", name="journeys:resting").click()
    page.locator("#why").get_by_role("button", name="Reset cooldown").click()
    expect(page.locator("#why")).to_contain_text("It waits to be fired by hand.")


def test_a_webhook_is_copied_and_called(page, running):
    page.goto("/triggers/journeys:called/")
    page.get_by_role("button", name="Copy the URL").click()
    assert page.evaluate("navigator.clipboard.readText()") == f"{running.url}/api/v1/triggers/webhook/journeys:called"
    page.get_by_role("link", name="Rotate token").click()
    page.get_by_role("button", name="Rotate").click()
    page.get_by_role("dialog").get_by_role("button", name="Copy the command").click()
    command = page.evaluate("navigator.clipboard.readText()")
    page.get_by_role("link", name="Done").click()
    assert b'"queued"' in subprocess.check_output(["sh", "-ec", command], env={"PATH": running.env["PATH"]})
    expect(page.locator("#invocations")).to_contain_text("queued")
    expect(page.locator("body")).not_to_contain_text("thw_")


def test_a_refresh_keeps_focus_and_selection_and_filters_live_in_the_url(page, running):
    page.goto("/")
    page.keyboard.press("/")
    page.keyboard.type("pick-")
    expect(page.locator("tbody tr")).to_have_count(2)
    expect(page.get_by_role("searchbox")).to_be_focused()
    assert page.url.endswith("/?q=pick-")
    box = page.get_by_label("Select journeys:pick-b")
    box.check()
    page.evaluate("getSelection().selectAllChildren(document.querySelector('tbody .name'))")
    running.api.post("triggers/journeys:pick-a/disable")
    expect(page.locator("tbody tr").first).to_contain_text("paused")
    expect(box).to_be_checked()
    expect(box).to_be_focused()
    assert page.evaluate("getSelection().toString()") == "journeys:pick-a"
    page.get_by_role("button", name="Pause").click()
    expect(page.locator("#messages")).to_contain_text("Paused journeys:pick-b.")
    assert page.url.endswith("/?q=pick-")


def test_a_log_is_live_and_its_execution_can_be_stopped(page, running):
    run(page, "linger")
    expect(page.locator(".log")).to_have_text("one")
    (running.folder / "go").touch()
    expect(page.locator(".log")).to_have_text("one\ntwo")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#status")).to_have_text("stopped")


def test_markup_shows_as_text(page):
    run(page, "say", text=MARKUP)
    expect(page.locator(".log")).to_have_text(f"Said {MARKUP}")
    for path in (page.url, "/executions/", "/ledger/", "/jobs/journeys:say/"):
        page.goto(path)
        expect(page.locator("main")).to_contain_text(MARKUP)
        expect(page.locator("main img")).to_have_count(0)


def test_history_is_filtered_on_enter(page):
    run(page, "say")
    page.goto("/executions/")
    page.get_by_label("Job name or id").fill("journeys:none")
    page.keyboard.press("Enter")
    expect(page.locator("#executions")).to_contain_text("No execution matches.")
    assert page.url.endswith("/executions/?job=journeys%3Anone")


def test_times_are_in_the_viewers_zone(page):
    page.goto("/triggers/journeys:yearly/")
    expect(page.locator("#type time").first).to_contain_text("21:00:00")


def test_a_banner_comes_and_goes_with_the_server(page):
    page.goto("/")
    page.context.set_offline(True)
    page.get_by_role("button", name="Refresh").click()
    expect(page.locator("#lost")).to_be_visible()
    page.context.set_offline(False)
    page.get_by_role("button", name="Refresh").click()
    expect(page.locator("#lost")).to_be_hidden()
    page.errors.clear()  # The browser reports each request that failed.
