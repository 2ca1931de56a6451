"""Users, tokens and housekeeping."""

import re

from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.test import Client
from django_celery_beat.models import PeriodicTask

from tests.admin.pages import Form, act, adding, changing, notes, signed_in, url
from triggerhub.admin.user_forms import OwnPasswordForm
from triggerhub.models import AuditEntry, Token, access_of

PASSWORD = "correct horse battery"


def trail(kind):
    return [(entry.action, entry.details) for entry in AuditEntry.objects.filter(kind=kind).order_by("pk")]


def test_a_users_life_is_on_record(admin):
    adding(admin, User).save(
        {"username": "new", "password1": PASSWORD, "password2": PASSWORD}
        | {"grants-0-role": "viewer", "grants-0-namespace": "crm"}
    )
    user = User.objects.get(username="new")
    assert access_of(user).roles == {"crm": "viewer"}
    changing(admin, user).save()
    assert "not a name" in str(changing(admin, user).fill({"grants-0-namespace": "a b"}).press().errors)
    changing(admin, user).save({"grants-0-role": "operator"})
    Form(admin, f"/admin/auth/user/{user.pk}/password/").save(
        {"password1": "another one!", "password2": "another one!"}
    )
    assert Client().login(username="new", password="another one!")
    admin.post(url(User, "delete", user.pk), {"post": "yes"})
    entries = trail("user")
    assert [action for action, _ in entries] == ["create", "update", "set password", "delete"]
    assert entries[3][1]["definition"]["roles"] == ["operator in crm"]
    assert entries[1][1] == {"fields": {"roles": {"old": ["viewer in crm"], "new": ["operator in crm"]}}}
    assert PASSWORD not in str(entries) and not User.objects.filter(username="new").exists()


def test_anyone_changes_their_own_password(hub):
    User.objects.create_user("viewer-of-crm", password=PASSWORD).grants.create(role="viewer", namespace="crm")
    data = {"old_password": PASSWORD, "new_password1": "another one!", "new_password2": "another one!"}
    assert signed_in("viewer", "crm").post("/admin/password_change/", data).status_code == 302
    assert Client().login(username="viewer-of-crm", password="another one!")
    assert trail("user") == [("set password", {})]


def test_an_admin_cannot_lock_themselves_out(admin):
    for values in ({"grants-0-role": "viewer"}, {"is_active": []}, {"grants-0-DELETE": "on"}):
        assert "lock yourself out" in changing(admin, admin.user).fill(values).press().errors[""]
    assert admin.post(url(User, "delete", admin.user.pk), {"post": "yes"}).status_code == 403
    assert (access_of(User.objects.get()).roles, trail("user")) == ({"": "admin"}, [])


def test_a_users_roles_can_swap_namespaces(admin):
    user = signed_in("viewer", "a").user
    user.grants.create(role="operator", namespace="b")
    changing(admin, user).save({"grants-0-namespace": "b", "grants-1-namespace": "a"})
    assert access_of(user).roles == {"a": "operator", "b": "viewer"}
    assert "two roles for 'a'" in changing(admin, user).fill({"grants-1-namespace": "a"}).press().errors["grants"]
    assert "Choose a role" in changing(admin, user).fill({"grants-2-namespace": "c"}).press().errors["grants"]


def test_a_role_in_an_empty_namespace_is_pointed_out(hub, admin):
    hub.apply({"namespace": "billing", "secrets": {"key": {"value": "x"}}})
    user = signed_in("").user
    for namespace, warned in (("biling", True), ("billing", False)):
        of_user = changing(admin, user).save({"grants-0-role": "viewer", "grants-0-namespace": namespace})
        of_token = adding(admin, Token).save({"name": namespace, "role": "viewer", "namespace": namespace})
        assert ["did you mean 'billing'?" in notes(page) for page in (of_user, of_token)] == [warned, warned]


def test_setting_a_password_does_not_undo_a_deactivation(hub):
    user = User.objects.create_user("person", password=PASSWORD)
    form = OwnPasswordForm(user, {"old_password": PASSWORD, "new_password1": "another!", "new_password2": "another!"})
    assert form.is_valid()
    User.objects.update(is_active=False)
    form.save()
    user.refresh_from_db()
    assert (user.check_password("another!"), user.is_active) == (True, False)


def test_revoking_asks_first_and_ends_on_the_list(admin):
    adding(admin, Token).save({"name": "ci", "role": "viewer"})
    choice = {"action": "revoke", "index": 0, "_selected_action": Token.objects.get(name="ci").pk, "_stay": ""}
    question = Form(admin, url(Token, q="c"), admin.post(url(Token, q="c"), choice))
    assert Token.objects.filter(name="ci").exists()
    done = question.press("_confirmed").response
    assert (done.status_code, done.redirect_chain) == (200, [(url(Token, q="c"), 302)])
    assert not Token.objects.filter(name="ci").exists()


def test_staff_and_djangos_permissions_open_nothing(hub):
    client = signed_in("")
    User.objects.update(is_staff=True)
    client.user.user_permissions.set(client.user.user_permissions.model.objects.all())
    assert [client.get(path).status_code for path in ("/admin/", url(User))] == [403, 403]


def test_a_token_is_shown_once_and_works_until_it_is_revoked(hub):
    client = signed_in("admin", "crm")
    form = adding(client, Token).fill({"name": "ci", "role": "viewer"})
    assert form.options["namespace"] == ["crm"]
    assert form.fill({"namespace": ""}).press().errors.keys() == {"namespace"}
    (text,) = re.findall(r"th_[\w-]{40,}", form.save({"namespace": "crm"}).content.decode())
    caller, token = Client(headers={"Authorization": f"Bearer {text}"}), Token.objects.get(name="ci")
    assert caller.get("/api/v1/triggers").status_code == 200
    listed = client.get(url(Token))
    assert list(listed.context["cl"].result_list) == [token]
    sessions = [session.get_decoded() for session in Session.objects.all()]
    assert text not in str([listed.content, changing(client, token).response.content, client.cookies, sessions])
    assert client.post(url(Token, "change", token.pk), {"role": "admin"}).status_code == 403
    act(client, "revoke", token)
    assert caller.get("/api/v1/triggers").status_code == 401
    assert [action for action, _ in trail("token")][-2:] == ["create", "revoke"]


def test_housekeeping_is_only_the_hubs_own(admin):
    form = adding(admin, PeriodicTask).fill({"name": "Tidy", "every": "2h"})
    assert form.options["task"] == ["triggerhub.archive", "triggerhub.tidy"]
    assert form.fill({"task": "os.system"}).press().errors.keys() == {"task"}
    assert form.fill({"task": "triggerhub.tidy", "every": "1s"}).press().errors.keys() == {"every"}
    form.data["args"] = '["x"]'
    form.save({"every": "2h"})
    changing(admin, PeriodicTask.objects.get()).save()
    changing(admin, PeriodicTask.objects.get()).save({"every": "90m"})
    task = PeriodicTask.objects.get()
    assert (task.task, task.args, task.schedule.run_every.total_seconds()) == ("triggerhub.tidy", "[]", 5400)
    assert trail("housekeeping")[1:] == [("update", {"fields": {"every": {"old": "2h", "new": "1h30m"}}})]
