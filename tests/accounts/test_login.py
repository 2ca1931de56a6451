import subprocess
import sys

import pytest
from django.contrib.auth.models import User
from django.test import Client

from triggerhub.accounts import throttle
from triggerhub.models import LoginAllowance

PASSWORD = "correct horse battery"


@pytest.fixture(autouse=True)
def user(hub):
    return User.objects.create_superuser("owner", password=PASSWORD)


def sign_in(client=None, password=PASSWORD, name="owner", address="10.0.0.1", path="/login/", **data):
    return (client or Client()).post(path, {"username": name, "password": password, **data}, REMOTE_ADDR=address)


def guess(times, **options):
    return [sign_in(password="wrong", **options).status_code for _ in range(times)]


@pytest.mark.parametrize(("next", "target"), [("", "/"), ("/admin/", "/admin/"), ("//example.com/", "/")])
def test_signing_in_leads_only_to_the_hubs_own_pages(next, target):
    assert sign_in(next=next).url == target


def test_signing_out_takes_a_post(client):
    sign_in(client)
    assert client.get("/logout/").status_code == 405
    assert client.get("/admin/").status_code == 200
    assert client.post("/logout/").url == "/login/"
    assert client.get("/admin/").status_code == 302


def test_a_post_needs_its_csrf_token(user):
    client = Client(enforce_csrf_checks=True)
    assert sign_in(client).status_code == 403
    client.force_login(user)
    for path in ("/logout/", "/admin/triggerhub/secret/add/", "/api/v1/secrets"):
        assert client.post(path, {"name": "a", "value": "b"}).status_code == 403


def test_guessing_is_slowed_on_both_logins_and_never_for_long(hub):
    assert guess(3) + guess(3, path="/admin/login/") == [200] * 5 + [429]
    guess(20)
    refused = sign_in()
    assert (refused.status_code, refused["Retry-After"]) == (429, "30")
    assert b"Try again in 30 s" in refused.content
    hub.jump("30s")
    assert sign_in().status_code == 302


def test_the_right_password_uses_nothing_up():
    assert {sign_in().status_code for _ in range(8)} == {302}


def test_guessing_locks_out_neither_other_addresses_nor_a_known_browser():
    known = Client()
    sign_in(known)
    guess(6)
    assert sign_in(address="10.0.0.2").status_code == 302
    assert sign_in(known).status_code == 302
    assert guess(6, client=known) == [200] * 5 + [429]


def test_a_browser_is_known_only_for_its_own_user():
    User.objects.create_user("other", password=PASSWORD)
    browser = Client()
    sign_in(browser, name="other")
    guess(5)
    assert sign_in(browser).status_code == 429


def test_many_names_from_one_address_and_one_name_from_many_are_slowed():
    assert [guess(1, name=f"n{index}")[0] for index in range(31)] == [200] * 30 + [429]
    assert [guess(1, address=f"10.0.1.{index}")[0] for index in range(31)] == [200] * 30 + [429]


def test_made_up_names_cannot_grow_the_database(monkeypatch):
    monkeypatch.setattr(throttle, "ROWS", 2)
    for index in range(20):
        guess(1, name=f"n{index}", address=f"10.0.1.{index}")
    assert 3 <= LoginAllowance.objects.count() <= 6


def test_the_documentation_sends_a_browser_to_the_login(client):
    assert client.get("/api/v1/docs").url == "/login/?next=/api/v1/docs"
    assert client.get("/api/v1/docs", headers={"Authorization": "Bearer wrong"}).status_code == 401


def test_a_command_loads_neither_the_admin_nor_single_sign_on(embedded):
    env = embedded.env | {"TRIGGERHUB_OIDC_ISSUER": "http://127.0.0.1:1", "TRIGGERHUB_OIDC_CLIENT_ID": "hub"}
    script = "import atexit, sys, triggerhub.cli; atexit.register(lambda: print(*sys.modules)); triggerhub.cli.main()"
    run = subprocess.run([sys.executable, "-c", script, "status"], env=env, capture_output=True, text=True, check=True)
    loaded = set(run.stdout.split())
    assert "triggerhub.models" in loaded
    assert not loaded & {"triggerhub.admin", "monitoring.admin", "triggerhub.accounts", "authlib"}
