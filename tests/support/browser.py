"""The system's Chromium, on a live hub."""

from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.live import PASSWORD
from tests.support.servers import PATIENCE, need

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
expect.set_options(timeout=PATIENCE * 1000)


@contextmanager
def browse(hub, user="admin", password=PASSWORD, **context):
    """A page that is signed in, unless `user` is None. Any error in its console fails the test."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=need("chromium"), args=QUIET)
        page = browser.new_context(base_url=hub.url, **context).new_page()
        page.context.set_default_timeout(PATIENCE * 1000)
        page.errors = []
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        if user:
            page.goto("/login/")
            page.fill("[name=username]", user)
            page.fill("[name=password]", password)
            page.press("[name=password]", "Enter")
            page.wait_for_url(f"{hub.url}/")
        yield page
        assert not page.errors, page.errors


def check_accessible(page):
    violations = Axe().run(page, options={"preload": False, "resultTypes": ["violations"]}).response["violations"]
    found = [(violation["id"], [node["target"] for node in violation["nodes"]]) for violation in violations]
    assert not found, f"{page.url}: {found}"
