"""Two people edit the same thing: their changes merge, or the later one is told and keeps what they typed."""

import pytest
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django_celery_beat.models import PeriodicTask
from hypothesis import given
from hypothesis import strategies as st

from tests.admin.pages import Form, adding, changing, notes, signed_in, url
from triggerhub.config.editing import shape_of
from triggerhub.config.merging import merge
from triggerhub.models import Secret, Trigger, access_of

MANIFEST = """
secrets: {key: {value: first}}
jobs:
  work: {kind: command, command: [a, b]}
triggers:
  nightly: {type: cron, job: work, cron: "0 3 * * *", description: Old, when_disabled: refuse}
  both: {type: composite, job: work, triggers: {a: {type: manual}, b: {type: manual}}}
"""


@pytest.fixture(autouse=True)
def defined(hub):
    hub.apply(MANIFEST)


def patch(hub, path, **changes):
    assert hub.api.call("PATCH", path, changes).status_code == 200


def test_a_shared_field_shows_both_values_and_can_then_be_saved(hub, admin):
    form = changing(admin, hub.trigger("nightly")).fill({"cron": "0 4 * * *", "jitter": "1m"})
    patch(hub, "triggers/nightly", cron="0 5 * * *", description="Theirs")
    refused = form.press()
    assert (refused.response.status_code, hub.trigger("nightly").settings.cron) == (409, "0 5 * * *")
    assert "Theirs: 0 5 * * *. Yours: 0 4 * * *" in refused.errors["cron"]
    assert "by token admin-0" in refused.errors[""]
    assert [refused.data[name] for name in ("cron", "jitter", "description")] == [["0 4 * * *"], ["1m"], ["Theirs"]]
    refused.save()
    expected = {"cron": "0 4 * * *", "jitter": "1m", "description": "Theirs", "when_disabled": "refuse"}
    assert shape_of(hub.trigger("nightly")).items() >= expected.items()


def test_a_list_clashes_as_a_whole(hub, admin):
    form = changing(admin, hub.job("work")).fill({"command.0": "mine"})
    patch(hub, "jobs/work", command=["a", "b", "theirs"])
    assert '["a", "b", "theirs"]' in form.press().errors["command"]


def test_the_same_change_twice_is_no_clash(hub, admin):
    form = changing(admin, hub.trigger("nightly")).fill({"description": "New"})
    assert ["was saved" in notes(form.save()), "is unchanged" in notes(form.save())] == [True, True]


def test_a_new_type_keeps_the_others_changes_and_their_pause(hub, admin):
    form = changing(admin, hub.trigger("nightly")).fill({"type": "manual"}).press("_redraw")
    patch(hub, "triggers/nightly", description="Theirs", enabled=False)
    form.save()
    assert shape_of(hub.trigger("nightly")) == {
        "type": "manual",
        "job": "work",
        "description": "Theirs",
        "enabled": False,
    }


@pytest.mark.parametrize("key", ["cron", "jitter"])
@pytest.mark.parametrize("retyper", ["me", "them"])
def test_a_change_to_a_key_that_the_new_type_lacks_is_not_dropped_silently(hub, admin, key, retyper):
    value = {"cron": "0 4 * * *", "jitter": "7m"}[key]
    editor = changing(admin, hub.trigger("nightly")).fill({key: value})
    retyping = changing(admin, hub.trigger("nightly")).fill({"type": "manual"}).press("_redraw")
    first, second = (editor, retyping) if retyper == "me" else (retyping, editor)
    first.save()
    refused = second.press()
    assert refused.errors[""].count(value) == 1
    refused.save()
    assert hub.trigger("nightly").type == "manual"


def test_removing_an_input_that_was_edited_meanwhile_is_a_clash(hub, admin):
    form = changing(admin, hub.trigger("both")).press("_remove", "triggers.1")
    patch(hub, "triggers/both", triggers={"b": {"description": "Needed"}})
    assert "Needed" in form.press().errors["triggers"]


def test_a_secret_that_was_changed_meanwhile_is_replaced_only_at_the_second_try(hub, admin):
    form = changing(admin, Secret.objects.get()).fill({"value": "mine"})
    patch(hub, "secrets/key", value="theirs")
    refused = form.press()
    assert (refused.response.status_code, Secret.objects.get().reveal()) == (409, "theirs")
    refused.save()
    assert Secret.objects.get().reveal() == "mine"


def test_a_definition_that_changed_behind_the_delete_page_is_not_deleted(hub, admin):
    page = Form(admin, url(Trigger, "delete", hub.trigger("nightly").pk))
    patch(hub, "triggers/nightly", description="Needed")
    assert "has changed since" in notes(page.press().response)
    assert hub.trigger("nightly")


@pytest.mark.parametrize("path", ["triggers/nightly", "jobs/work"])
def test_the_api_refuses_a_change_to_a_revision_that_is_gone(hub, path):
    answer = hub.api.get(path)
    read, old_tag = answer.json(), {"If-Match": answer["ETag"]}
    changed = hub.api.call("PUT", path, read | {"description": "First"})
    assert changed.status_code == 200
    for method, body, headers in [
        ("PUT", read | {"description": "Second"}, {}),
        ("PATCH", {"description": "Second", "revision": read["revision"]}, {}),
        ("PATCH", {"description": "Second"}, old_tag),
        ("DELETE", None, old_tag),
    ]:
        refused = hub.api.call(method, path, body, headers=headers)
        assert (refused.status_code, refused.json()["reason"]) == (412, "stale")
    assert hub.api.get(path).json()["description"] == "First"
    assert hub.api.call("PATCH", path, {}, headers={"If-Match": changed["ETag"]}).status_code == 200


def test_putting_back_what_was_read_does_not_undo_a_pause(hub):
    read = hub.api.get("triggers/nightly").json()
    hub.api.post("triggers/nightly/disable")
    assert hub.api.call("PUT", "triggers/nightly", read).status_code == 412


def test_a_stale_form_does_not_bring_a_user_back(admin):
    person = signed_in("admin", "default")
    User.objects.filter(pk=person.user.pk).update(is_superuser=True)
    stale = changing(admin, person.user)
    changing(admin, person.user).save({"is_active": [], "is_superuser": [], "grants-0-DELETE": "on"})
    stale.save({"email": "new@example.com"})
    user = User.objects.get(pk=person.user.pk)
    assert (user.is_active, user.is_superuser, user.grants.count(), user.email) == (False, False, 0, "new@example.com")
    changing(admin, user).save({"is_active": "on"})
    assert get_user(person).is_anonymous and get_user(admin) == admin.user


def test_a_users_shared_role_shows_both_and_keeps_what_was_typed(admin):
    user = signed_in("viewer", "default").user
    stale = changing(admin, user).fill({"grants-0-role": "admin", "first_name": "Mine"})
    changing(admin, user).save({"grants-0-role": "operator", "is_active": []})
    refused = stale.press()
    assert "Theirs: operator. Yours: admin" in refused.errors["grants"]
    assert [refused.data[name] for name in ("grants-0-role", "first_name", "is_active")] == [["admin"], ["Mine"], []]
    refused.save()
    user.refresh_from_db()
    assert (user.grants.get().role, user.first_name, access_of(user).roles) == ("admin", "Mine", {})


def test_housekeeping_merges_too(admin):
    adding(admin, PeriodicTask).save({"name": "Tidy", "every": "2h"})
    one, other, third = (changing(admin, PeriodicTask.objects.get()) for _ in range(3))
    one.save({"every": "3h"})
    other.save({"enabled": []})
    task = PeriodicTask.objects.get()
    assert (task.enabled, task.interval.every) == (False, 3 * 3600)
    assert "Theirs: 3h. Yours: 4h" in third.fill({"every": "240m"}).press().errors["every"]


MAPPINGS = st.dictionaries(st.sampled_from("ab"), st.integers(0, 2))
NESTED = st.dictionaries(st.sampled_from("ab"), st.integers(0, 2) | MAPPINGS)


@given(NESTED, NESTED, NESTED)
def test_the_order_of_two_edits_matters_only_where_they_clash(base, mine, theirs):
    (one, clashes), (other, mirrored) = merge(base, mine, theirs), merge(base, theirs, mine)
    assert {clash.keys for clash in clashes} == {clash.keys for clash in mirrored}
    assert clashes or one == other
