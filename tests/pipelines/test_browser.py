"""A nightly pipeline on real processes, through the pages."""

from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from tests.support.browser import browse, check_accessible

MANIFEST = """
    jobs:
      list-tables:
        kind: command
        shell: echo '{"tables":["orders","people"]}' > "$TRIGGERHUB_OUTPUT"
        parameters: &day {day: {type: string}}
      rates: {kind: command, command: ["true"], parameters: *day}
      load-table:
        kind: command
        shell: test "$TRIGGERHUB_ARG_DAY $TRIGGERHUB_ARG_TABLE" != "2026-03-03 people" -o -e mended
        parameters: {day: {type: string}, table: {type: string}}
      sign-off: {kind: approval, message: "Publish {{ day }}?", parameters: *day}
      publish: {kind: command, command: ["true"], parameters: *day}
    triggers:
      nightly: {type: cron, job: list-tables, cron: "0 4 * * mon-fri", map: {day: $.date}}
      nightly-rates: {type: cron, job: rates, cron: "0 4 * * mon-fri", map: {day: $.date}}
      each-table:
        type: upstream
        job: load-table
        upstreams: [list-tables]
        for_each: $.outputs.tables
        map: {table: $.item, day: $.event.arguments.day}
      loaded:
        type: upstream
        job: sign-off
        mode: and
        key: day
        upstreams: [{job: load-table, wait: all}, rates]
        map: &same {day: $.arguments.day}
      approved: {type: upstream, job: publish, upstreams: [sign-off], map: *same}
"""


def test_a_failed_day_is_found_rerun_and_approved_on_a_phone(live):
    live.apply(MANIFEST)
    live.start()
    for trigger in ("nightly", "nightly-rates"):
        live.api.post(f"triggers/{trigger}/backfill", json={"start": "2026-03-02", "end": "2026-03-03"})
    with browse(live, viewport={"width": 375, "height": 700}) as page:
        page.set_default_timeout(30_000)
        page.goto("/grid/?job=publish&start=2026-03-01&end=2026-03-31")
        expect(page.locator("#explained")).to_contain_text("1 of 2 items did not succeed")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        check_accessible(page)
        (live.folder / "mended").touch()
        page.check("#selecting")
        page.check("input[title^='load-table, 2026-03-03']")
        page.click("button[value=rerun]")
        expect(page.locator("#preview")).to_contain_text("sign-off (asks again)")
        page.dblclick("dialog button.primary")
        expect(page.locator("body")).to_contain_text("Redrove 1 execution")
        expect(page.locator("#grid td :checked")).to_have_count(0)
        page.click("#approval-count:has-text('2 approvals')")
        for left in (1, 0):
            page.locator("[name=comment]").first.fill("Looks right")
            page.locator("[value=approve]").first.click()
            expect(page.locator("[value=approve]")).to_have_count(left)
        page.goto("/grid/?job=publish&start=2026-03-01&end=2026-03-31")
        expect(page.locator("#grid h2")).to_have_text("2 of 22 days complete")
    assert len(live.executions(job="load-table")) == 5


def test_of_two_decisions_at_once_one_wins(live):
    live.apply(MANIFEST)
    live.start()
    for day in range(5):
        id = live.api.post("jobs/sign-off/run", json={"arguments": {"day": str(day)}}).json()["execution_id"]
        with ThreadPoolExecutor() as pool:
            answers = pool.map(live.api.post, [f"executions/{id}/approve", f"executions/{id}/reject"])
        codes = [answer.status_code for answer in answers]
        assert (codes, live.ended(id)["status"]) in (([200, 409], "success"), ([409, 200], "failed"))
