"""In Chromium: double clicks, Back, lists that change, and a hub or a login that goes away."""

import pytest
from playwright.sync_api import expect

from tests.support.live import PASSWORD

MANIFEST = """
    namespace: mishaps
    jobs:
      fail: {kind: command, command: ["false"]}
      say: {kind: command, command: [echo, "{{ text }}"], parameters: {text: {type: string, default: hi}}}
      once: {kind: command, command: ["true"]}
    triggers:
      b: {type: manual, job: say}
      c: {type: manual, job: say}
"""


@pytest.fixture(scope="module", autouse=True)
def applied(running):
    running.apply(MANIFEST)


def dead_letter(running):
    return running.ended(running.api.post("jobs/mishaps:fail/run").json()["execution_id"])["id"]


def ticked(page):
    return [box.get_attribute("value") for box in page.locator("[name=id]:checked").all()]


def test_a_tick_stays_with_its_dead_letter_after_back_and_dismiss_asks_first(page, running):
    chosen = dead_letter(running)
    page.goto("/dead-letters/?namespace=mishaps")
    page.locator(f"[value='{chosen}']").check()
    page.locator(f"#run-{chosen} .lead a").click()
    page.wait_for_url(f"**/{chosen}/")
    newer = dead_letter(running)
    page.go_back()
    expect(page.locator(f"#run-{newer}")).to_be_visible()
    expect(page.locator("output")).to_have_text("1 selected")
    assert ticked(page) == [chosen]
    asked = []
    page.answer = lambda question: (
        asked.append(question.message),
        question.accept() if asked[1:] else question.dismiss(),
    )
    for _ in range(2):
        page.get_by_role("button", name="Dismiss").click()
    expect(page.locator("#messages")).to_contain_text("Dismissed 1 execution.")
    assert len(asked) == 2 and ticked(page) == []
    assert [run["id"] for run in running.executions(namespace="mishaps", dead_letter="true")] == [newer]


def test_a_tick_stays_with_its_trigger_after_back(page, running):
    page.goto("/?namespace=mishaps")
    page.get_by_label("Select mishaps:c").check()
    before = ticked(page)
    page.get_by_role("link", name="mishaps:c").click()
    page.wait_for_url("**/triggers/*/")
    running.api.post(
        "triggers", json={"namespace": "mishaps", "name": "a", "type": "manual", "job": "say"}
    ).raise_for_status()
    page.go_back()
    expect(page.get_by_label("Select mishaps:a")).to_be_visible()
    expect(page.get_by_label("Select mishaps:c")).to_be_checked()
    assert ticked(page) == before


def test_a_double_click_runs_a_job_once(page, running):
    page.goto("/jobs/mishaps:once/run/")
    page.get_by_role("button", name="Run").dblclick(delay=60)
    expect(page.locator("#status")).to_have_text("success")
    assert len(running.executions(job="mishaps:once")) == 1


def test_choosing_a_filter_keeps_the_others(page):
    page.goto("/executions/?namespace=mishaps")
    page.get_by_label("Status").select_option("failed")
    page.get_by_label("Job name or id").fill("fail")
    page.keyboard.press("Enter")
    assert page.url.endswith("?namespace=mishaps&status=failed&job=fail")
    expect(page.locator("a.chip")).to_have_attribute("href", "?status=failed&job=fail")
    page.goto("/ledger/?reason=cooldown")
    page.get_by_label("Find an event id").fill("some")
    page.keyboard.press("Enter")
    expect(page.locator("#decisions")).to_contain_text("No event with exactly this id")
    assert page.url.endswith("?reason=cooldown&event_id=some")


def test_a_dialog_says_what_went_wrong_and_keeps_what_was_typed(page):
    page.goto("/jobs/mishaps:say/")
    page.get_by_role("link", name="Run", exact=True).click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("text").fill("typed with care")
    page.context.set_offline(True)
    dialog.get_by_role("button", name="Run").click()
    expect(dialog.get_by_role("alert")).to_contain_text("The hub did not answer")
    page.context.set_offline(False)
    page.context.clear_cookies(name="sessionid")
    dialog.get_by_role("button", name="Run").click()
    expect(dialog.get_by_role("alert")).to_contain_text("You have been signed out.")
    with page.context.new_page() as other:
        other.goto("/login/")
        other.fill("[name=username]", "admin")
        other.fill("[name=password]", PASSWORD)
        other.press("[name=password]", "Enter")
        expect(other.get_by_role("button", name="Sign out")).to_be_visible()
    dialog.get_by_role("button", name="Run").click()
    expect(page.locator(".log")).to_have_text("typed with care")
    page.errors.clear()  # The browser reports each request that failed.


def test_a_double_click_redrives_once_and_once_more_takes_a_question(page, running):
    letter = dead_letter(running)
    page.goto(f"/executions/{letter}/")
    page.get_by_role("button", name="Redrive").dblclick(delay=60)
    page.get_by_role("link", name="an earlier execution").click()
    page.wait_for_url(f"**/{letter}/")
    page.answer = lambda question: question.dismiss()
    page.get_by_role("button", name="Redrive again").click()
    assert len(running.executions(caused_by=letter)) == 1
    page.answer = lambda question: question.accept()
    page.get_by_role("button", name="Redrive again").click()
    expect(page.get_by_role("link", name="an earlier execution")).to_be_visible()
    assert len(running.executions(caused_by=letter)) == 2
