import pytest

from tests.dashboard.samples import ADMIN_FORMS, FORMS, MANIFEST, PAGES, write_orders
from tests.support.browser import browse, check_accessible
from tests.support.servers import wait_for

LOOKS = {
    "light-wide": {"color_scheme": "light", "viewport": {"width": 1280, "height": 800}},
    "dark-narrow": {"color_scheme": "dark", "viewport": {"width": 375, "height": 700}},
}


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


@pytest.mark.parametrize("turn", range(len(LOOKS)), ids=list(LOOKS))
def test_every_page_fits_its_window_and_passes_axe(running, paths, turn):
    with browse(running, **list(LOOKS.values())[turn]) as page:
        for number, path in enumerate(paths):
            assert page.goto(path).ok
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
            if number % len(LOOKS) == turn or path == "/":  # Axe is slow, so the looks share the pages.
                check_accessible(page)
