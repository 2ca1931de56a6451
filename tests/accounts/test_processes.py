from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.accounts.provider import CLIENT_ID, CLIENT_SECRET, Provider
from tests.support.live import LiveHub
from tests.support.servers import LOOPBACK, free_port

pytestmark = pytest.mark.standalone


def test_guesses_sent_at_once_to_two_web_processes_share_one_allowance(separate):
    ports = [separate.port, free_port()]
    for port in ports:
        separate.launch("web", "--port", port)

    def guess(port):
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", **LOOPBACK) as browser:
            token = browser.get("/login/").cookies["csrftoken"]
            form = {"username": "admin", "password": "wrong", "csrfmiddlewaretoken": token}
            return browser.post("/login/", data=form).status_code

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(guess, ports * 4)) == [200] * 5 + [429] * 3


def test_variables_alone_turn_on_single_sign_on(tmp_path):
    variables = {"OIDC_CLIENT_ID": CLIENT_ID, "OIDC_CLIENT_SECRET": CLIENT_SECRET, "OIDC_ROLE": "viewer"}
    with Provider() as provider, LiveHub(tmp_path, OIDC_ISSUER=provider.url, **variables) as hub:
        hub.start()
        with httpx.Client(base_url=hub.url, follow_redirects=True, **LOOPBACK) as browser:
            assert 'href="/login/oidc/?next=%2Fadmin%2F"' in browser.get("/admin/").text
            page = browser.get("/login/oidc/?next=%2Fadmin%2F")
            assert (page.status_code, page.url.path) == (200, "/admin/")
            assert browser.get("/admin/auth/user/").status_code == 403
