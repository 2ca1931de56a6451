"""Single sign-on in Chromium, between a real hub and a real provider on another site."""

import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.accounts.real_provider import CLIENT_SECRET, EMAIL, PASSWORD, USER
from tests.support.browser import browse
from tests.support.servers import free_port, listening, wait_for

pytestmark = pytest.mark.standalone


@pytest.fixture
def issuer(embedded):
    port, callback = free_port(), f"{embedded.url}/login/oidc/callback/"
    command = [sys.executable, Path(__file__).with_name("real_provider.py"), str(port), callback]
    with subprocess.Popen(command, cwd=embedded.folder, env=embedded.env) as provider:
        try:
            wait_for(lambda: listening(port))
            yield f"http://localhost:{port}/o"
        finally:
            provider.kill()


@pytest.mark.parametrize(("client", "secret"), [("confidential", CLIENT_SECRET), ("public", "")])
def test_a_person_declines_then_signs_in_and_is_known_again(embedded, issuer, client, secret):
    variables = {"ISSUER": issuer, "CLIENT_ID": client, "CLIENT_SECRET": secret, "ROLE": "admin"}
    embedded.env |= {f"TRIGGERHUB_OIDC_{name}": value for name, value in variables.items()}
    embedded.start()
    with browse(embedded, user=None) as page:
        sign_on = page.get_by_role("link", name="single sign-on")
        page.goto("/admin/auth/user/")
        sign_on.click()
        page.fill("[name=username]", USER)
        page.fill("[name=password]", PASSWORD)
        page.get_by_role("button", name="Go").click()
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_text("The provider refused: access_denied")).to_be_visible()
        assert "403" in page.errors.pop()

        for _ in range(2):
            page.goto("/admin/auth/user/")
            sign_on.click()
            page.get_by_role("button", name="Authorize").click()
            expect(page.locator(".field-username")).to_have_text(["admin", USER])
            expect(page.locator("#result_list")).to_contain_text(EMAIL)
            page.get_by_role("button", name="Sign out").click()
            expect(sign_on).to_be_visible()
