import pytest

from tests.dashboard.samples import ADMIN_FORMS, FORMS, MANIFEST, PAGES, write_orders
from tests.support.browser import browse, check_accessible
from tests.support.servers import wait_for


@pytest.fixture(scope="module")
def paths(running):
    write_orders(running.folder, least=-20)
    running.apply(MANIFEST)
    for job in ("extract", "export"):
        running.api.post(f"jobs/{job}/run", json={"arguments": {"day": "Monday"}})
    for trigger in ("by-hand", "both.approval", "hook", "hook"):
        running.api.post(f"triggers/{trigger}/fire", json={})
    check = running.api.post("jobs/check/run", json={}).json()["execution_id"]
    running.ended(check)
    load = wait_for(lambda: running.executions(job="load"))[0]
    return [*PAGES, *FORMS, *ADMIN_FORMS, f"/executions/{check}/", f"/executions/{load['id']}/"]


def test_pages_pass_axe_in_a_light_and_wide_window(running, paths):
    with browse(running, color_scheme="light", viewport={"width": 1280, "height": 800}) as page:
        for path in paths[::2]:  # Axe is slow, so the two looks share the pages.
            assert page.goto(path).ok
            check_accessible(page)


def test_pages_fit_a_phone_and_pass_axe_in_the_dark(running, paths):
    with browse(running, color_scheme="dark", viewport={"width": 375, "height": 700}) as page:
        for path in paths:
            assert page.goto(path).ok
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
            if path in paths[1::2]:
                check_accessible(page)


OVERFLOWING_CELLS = """[...document.querySelectorAll("tbody :is(th, td)")]
    .filter(cell => cell.scrollWidth > cell.clientWidth + 1 && getComputedStyle(cell).overflowX == "visible")
    .map(cell => cell.innerText)"""


def test_no_cell_runs_into_the_next_on_a_tablet_or_a_small_laptop(running, paths):
    overflowing = {}
    with browse(running) as page:
        for path in paths[: len(PAGES)]:
            page.goto(path)
            for width in (820, 1024, 1250):
                page.set_viewport_size({"width": width, "height": 800})
                assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), (path, width)
                if cells := page.evaluate(OVERFLOWING_CELLS):
                    overflowing[path, width] = cells[0]
    assert overflowing == {}
