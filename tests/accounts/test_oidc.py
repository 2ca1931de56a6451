import httpx
import pytest
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.test import Client
from django.urls import include, path

from tests.accounts.provider import CLIENT_ID, CLIENT_SECRET, Provider, new_key
from tests.support.live import LiveHub
from tests.support.servers import LOOPBACK, free_port
from triggerhub.models import AuditEntry, access_of

urlpatterns = [path("", include("triggerhub.accounts.oidc")), path("", include("triggerhub.urls"))]


@pytest.fixture
def provider(hub, settings):
    with Provider() as provider:
        settings.ROOT_URLCONF, settings.HUB_OIDC_ISSUER = __name__, provider.url
        settings.HUB_OIDC_CLIENT_ID, settings.HUB_OIDC_CLIENT_SECRET = CLIENT_ID, CLIENT_SECRET
        yield provider


def authorized(client, **query):
    """The address to which the provider sends the browser back."""
    return httpx.get(client.get("/login/oidc/", query).url, **LOOPBACK).headers["Location"]


def sign_in():
    client = Client()
    client.get(authorized(client))
    return get_user(client)


def test_it_is_off_unless_it_is_configured(hub, client):
    assert not client.get("/login/").context["oidc_url"]
    assert client.get("/login/oidc/").status_code == 404


def test_a_new_user_has_no_role_and_no_password(provider, client):
    assert client.get("/login/?next=/admin/").context["oidc_url"] == "/login/oidc/?next=%2Fadmin%2F"
    callback = authorized(client, next="/admin/")
    assert not Session.objects.exists()
    assert client.get(callback).url == "/admin/"
    user = get_user(client)
    assert (user.username, access_of(user).roles, user.has_usable_password()) == ("person", {}, False)
    assert client.get("/admin/").status_code == 403
    assert AuditEntry.objects.get(kind="user").name == "person"


def test_a_setting_gives_new_users_a_role_once(provider, settings):
    settings.HUB_OIDC_ROLE, settings.HUB_OIDC_NAMESPACE = "operator", "crm"
    user = sign_in()
    assert access_of(user).roles == {"crm": "operator"}
    user.grants.all().delete()
    assert access_of(sign_in()).roles == {}


def test_a_person_is_their_subject_and_not_their_name(provider):
    owner = User.objects.create_superuser("admin", "admin@example.com")
    provider.claims = {"sub": "7", "preferred_username": "admin", "email": owner.email}
    user = sign_in()
    assert (user.username, user.is_superuser) == ("admin-2", False)
    provider.claims["preferred_username"] = "renamed"
    assert sign_in() == user
    User.objects.filter(pk=user.pk).update(is_active=False)
    client = Client()
    assert b"is not active" in client.get(authorized(client)).content


@pytest.mark.parametrize("claim", [{"aud": "another"}, {"iss": "http://127.0.0.1"}, {"exp": 1}, {"nonce": "old"}, None])
def test_a_token_that_is_not_for_this_sign_in_is_refused(provider, client, claim):
    provider.claims |= claim or {}
    provider.signing_key = provider.key if claim else new_key()
    response = client.get(authorized(client))
    assert (response.status_code, b"Single sign-on failed" in response.content) == (403, True)
    assert not User.objects.exists()


def test_a_callback_counts_only_in_the_browser_that_started_it(provider, client):
    callback, other = authorized(client, next="//example.com/"), Client()
    assert other.get(callback).status_code == 403
    authorized(other)
    assert other.get(callback).status_code == 403
    assert b"access_denied" in client.get(callback.replace("code=", "error=access_denied&x=")).content
    assert client.get(callback).url == "/"


def test_a_provider_that_is_down_leaves_the_password_login(provider, settings, client):
    settings.HUB_OIDC_ISSUER = f"http://127.0.0.1:{free_port()}"
    response = client.get("/login/oidc/")
    assert response.status_code == 502
    assert b"cannot be reached" in response.content and b'name="password"' in response.content
    User.objects.create_user("local", password="a password")
    assert client.post("/login/oidc/", {"username": "local", "password": "a password"}).status_code == 302


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"OIDC_ISSUER": "https://127.0.0.1"}, "must be set together"),
        ({"OIDC_ISSUER": "http://example.com", "OIDC_CLIENT_ID": "hub"}, "must start with https://"),
        ({"OIDC_ROLE": "root"}, "must be one of viewer, operator, admin"),
    ],
)
def test_bad_settings_are_explained(tmp_path, variables, cause):
    assert cause in LiveHub(tmp_path, **variables).command("status", check=False).stderr
