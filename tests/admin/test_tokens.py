"""A token that is made in the admin depends on its owner."""

import re
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client

from tests.admin.pages import Form, act, adding, changing, notes, signed_in, url
from triggerhub.models import AuditEntry, Secret, Token, clock


@pytest.fixture
def owner(hub):
    return signed_in("admin", "crm")


def new_token(client, name):
    """Gives a function that tells whether it works."""
    (text,) = re.findall(r"th_[\w-]{40,}", adding(client, Token).save({"name": name, "role": "viewer"}).text)
    return lambda: Client(headers={"Authorization": f"Bearer {text}"}).get("/api/v1/triggers").status_code == 200


def test_deleting_a_user_names_and_revokes_their_tokens(hub, admin, owner):
    private, shared = new_token(owner, "private"), new_token(owner, "shared")
    act(admin, "take_over", Token.objects.get(name="shared"))
    page = Form(admin, url(User, "delete", owner.user.pk))
    assert "\u201cprivate\u201d, which is revoked" in page.response.text and "shared\u201d" not in page.response.text
    page.save()
    assert (private(), shared(), hub.api.get("triggers").status_code) == (False, True, 200)
    assert AuditEntry.objects.get(action="revoke").name == "private"


@pytest.mark.parametrize("change", [{"is_active": []}, {"grants-0-role": "operator"}])
def test_a_token_stops_with_its_owners_role_until_it_is_taken_over(admin, owner, change):
    works = new_token(owner, "ci")
    assert works()
    assert "do not work until an admin takes them over: ci" in notes(changing(admin, owner.user).save(change))
    assert not works()
    act(admin, "take_over", Token.objects.get(name="ci"))
    assert works()


def test_upgrading_finds_owners_and_deletes_the_webhook_tokens_left_behind(hub, owner):
    new_token(owner, "ci")
    Token.objects.update(owner=None)
    hooks = {"used": {}, "open": {"auth": "none"}, "own": {"auth": {"secret": "key"}}}
    hub.apply(
        {
            "secrets": {"key": {"value": "x"}},
            "jobs": {"work": {"kind": "command", "command": ["true"]}},
            "triggers": {name: {"type": "webhook", "job": "work"} | more for name, more in hooks.items()},
        }
    )
    for name in ("open", "own", "deleted"):
        Secret.objects.create(name=f"{name}.token", generated=True, created_at=clock.now(), changed_at=clock.now())
    migration, editor = import_module("triggerhub.migrations.0004_token_owners"), SimpleNamespace(connection=connection)
    migration.find_owners(apps, editor)
    migration.delete_retired_tokens(apps, editor)
    assert list(Token.objects.exclude(owner=None).values_list("name", "owner")) == [("ci", owner.user.pk)]
    assert {secret.name for secret in Secret.objects.all()} == {"key", "used.token"}
