"""A form changes what was changed in it, and nothing else."""

from pathlib import Path
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.admin.pages import adding, changing, notes
from triggerhub.admin.forms.single import ANY_JSON, Text
from triggerhub.config import editing
from triggerhub.config.export import export
from triggerhub.jobs import KINDS
from triggerhub.models import AuditEntry, Calendar, Job, Pool, Secret, Source, Trigger
from triggerhub.triggers import TYPES, TriggerSettings
from triggerhub.values.durations import Duration
from triggerhub.values.roles import COMMAND_LINE

AWKWARD = Path(__file__).with_name("awkward.yaml").read_text()
DEMO = (Path(__file__).parents[2] / "examples/demo.yaml").read_text()


def definitions():
    own_secrets = Secret.objects.filter(generated=False)
    return [
        *own_secrets,
        *Source.objects.all(),
        *Pool.objects.all(),
        *Calendar.objects.all(),
        *Job.objects.all(),
        *Trigger.objects.roots(),
    ]


def everything():
    return repr(export()), list(Secret.objects.order_by("pk").values()), AuditEntry.objects.count()


@pytest.mark.parametrize("manifest", [AWKWARD, DEMO], ids=["awkward", "demo"])
def test_saving_untouched_changes_nothing(hub, admin, manifest):
    hub.apply(manifest)
    before = everything()
    for row in definitions():
        assert "is unchanged" in notes(changing(admin, row).save())
    assert everything() == before


def test_the_awkward_manifest_has_every_type_and_kind(hub):
    hub.apply(AWKWARD)
    assert set(Trigger.objects.values_list("type", flat=True)) == set(TYPES)
    assert set(Job.objects.values_list("kind", flat=True)) == set(KINDS)


def test_one_edit_leaves_the_rest_as_it_was(hub, admin):
    hub.apply(AWKWARD)
    for row in definitions()[1:]:
        before = editing.shape_of(row)
        changing(admin, row).save({"description": "Edited"})
        assert editing.shape_of(type(row).objects.get(pk=row.pk)) == before | {"description": "Edited"}


def test_the_fields_alone_can_say_what_a_manifest_says(hub, admin):
    """Copied into an empty form, nothing can come from the stored definition."""
    hub.apply(AWKWARD)
    names = {"database", "plain", "typed", "request", "callback", "outside", "check", "heard"}
    for row in (row for row in definitions() if row.name in names):
        copy = adding(admin, type(row))
        copy.data = changing(admin, row).data | {"name": f"{row.name}-copy", "_opened": "{}"}
        copy.save()
        assert repr(type(row).objects.find(f"{row.name}-copy").settings) == repr(row.settings)


def test_what_others_changed_meanwhile_stays(hub, admin):
    hub.apply(DEMO)
    form = changing(admin, hub.trigger("keeps-failing"))
    editing.patch(COMMAND_LINE, hub.trigger("keeps-failing"), {"max_cooldown": 99, "enabled": False})
    form.save({"every": "1h"})
    trigger = hub.trigger("keeps-failing")
    assert (trigger.settings.dump()["every"], trigger.settings.max_cooldown, trigger.enabled) == ("1h", 99, False)


def test_an_empty_key_is_told_from_none(hub, admin):
    hub.apply("""
        jobs: {a: {kind: external}, b: {kind: external}, c: {kind: command, command: ["true"]}}
        triggers: {both: {type: upstream, job: c, mode: and, upstreams: [a, b]}}
    """)
    changing(admin, hub.trigger("both")).save({"key:empty": "on"})
    changing(admin, hub.trigger("both")).save({"description": "Edited"})
    assert hub.trigger("both").settings.key == []
    changing(admin, hub.trigger("both")).save({"key:empty": ""})
    assert hub.trigger("both").settings.key is None


def test_a_new_type_leaves_the_old_keys_behind(hub, admin):
    hub.apply(AWKWARD)
    changing(admin, hub.trigger("nightly")).fill({"type": "manual"}).press("_redraw").save()
    shape = editing.shape_of(hub.trigger("nightly"))
    assert (shape["type"], shape["enabled"], shape["arguments"]["count"]) == ("manual", False, 2)
    assert not shape.keys() & {"cron", "timezone", "catch_up"}


class TideTrigger(TriggerSettings):
    color = "blue"

    type: Literal["tide"] = "tide"
    harbour: str
    """Whose tide table to follow."""
    leads: dict[str, Duration] = {}


def test_a_new_type_needs_no_admin_code(hub, admin, monkeypatch):
    monkeypatch.setitem(TYPES, "tide", TideTrigger)
    hub.apply(DEMO)
    form = adding(admin, Trigger, type="tide", job="flaky-sync", name="ebb").press("_add", "leads")
    assert b"Whose tide table to follow." in form.response.content
    form.save({"harbour": "Brest", "leads.0:name": "low", "leads.0": "90m"})
    assert hub.trigger("ebb").settings.dump() == {
        "type": "tide",
        "job": "flaky-sync",
        "harbour": "Brest",
        "leads": {"low": "1h30m"},
    }


TEXTS = st.text('ab5."[]{} \n\\é') | st.sampled_from(["true", "null", "5", "NaN", "1e5", "{{ a }}"])
SCALARS = TEXTS | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.booleans() | st.none()


@given(st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=4))
def test_a_free_form_field_gives_back_any_json(value):
    field = Text(ANY_JSON)
    part = field.bind(field.inputs(value, "x"), "x")
    assert (repr(part.value), part.errors) == (repr(value), [])
