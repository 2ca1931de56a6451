"""What is stored about runs, and what the database itself refuses."""

from copy import deepcopy

import pytest
from django.db import IntegrityError, connection, models, transaction

from triggerhub.engine.admission import gate
from triggerhub.engine.scope import unit_of_work
from triggerhub.models import Decision, Execution, Job, Trigger
from triggerhub.values.events import Event

MANIFEST = """
    jobs:
      job: {kind: http, url: "http://127.0.0.1:1/", wait_for_callback: true, parameters: {n: {default: "0"}}}
    triggers:
      t: {type: manual, job: job}
      both: {type: composite, job: job, triggers: {a: {type: manual}, b: {type: manual}}}
"""


@pytest.fixture
def queued(hub):
    hub.apply(MANIFEST)
    hub.fire("t")
    return hub


def test_waiting_is_stored_and_users_see_it_as_running(queued):
    execution = queued.end(status="waiting", resume={}, resume_in=60)
    assert execution.status == "waiting"
    (shown,) = queued.api.results("executions", status="running")
    assert (shown["status"], shown["waiting_for"]) == ("running", "its callback")
    assert queued.api.get("executions", status="waiting").status_code == 400
    queued.api.post(f"executions/{execution.id}/complete", {})
    assert queued.api.get(f"executions/{execution.id}").json()["waiting_for"] is None


@pytest.mark.parametrize(
    ("model", "columns"),
    [
        (Execution, {"run_at": None}),
        (Execution, {"status": "running"}),
        (Execution, {"status": "success", "run_at": None}),
        (Execution, {"status": "paused"}),
        (Execution, {"blocked": True}),
        (Execution, {"dead_letter": True}),
        (Decision, {"execution": None}),
        (Decision, {"status": "held"}),
        (Decision, {"status": "waiting", "reason": "join"}),
        (Job, {"active": 2}),
    ],
)
def test_the_database_refuses_state_that_the_engine_could_not_go_on_from(queued, model, columns):
    with pytest.raises(IntegrityError), transaction.atomic():
        model.objects.update(**columns)


@pytest.mark.parametrize("model", [Decision, Execution, Job, Trigger])
def test_a_column_is_saved_unless_it_is_declared_fixed(queued, model):
    statements = []

    def note(run, sql, *rest):
        statements.append(sql)
        return run(sql, *rest)

    with connection.execute_wrapper(note), unit_of_work() as unit:
        unit.lock([queued.trigger("t").pk])
        unit.touch(Decision.objects.get())
        unit.touch(Execution.objects.get())
    (update,) = [sql for sql in statements if f"UPDATE {model._meta.db_table} " in sql]
    saved = {field.name for field in model._meta.concrete_fields if f'"{field.column}" = given' in update}
    assert saved == {field.name for field in model._meta.concrete_fields} - {"id", *model.FIXED}


def test_judging_an_event_changes_nothing(queued):
    queued.fire("both.a", source_kind="manual", event_id="a")
    event = Event("manual", queued.trigger("both.b").pk, arguments={"n": "1"})
    with unit_of_work() as unit:
        gate.prepare(unit, [event])
        case = gate.open_case(unit, event)
        rows = [*case.lineage, case.job]
        before = deepcopy([event, *map(columns_of, rows)])
        first, second = gate.judge(unit, case), gate.judge(unit, case)
        assert (first[0].status, len(first[1].joined)) == ("queued", 1)
        assert (first, before) == (second, [event, *map(columns_of, rows)])


def columns_of(row):
    return {field.name: getattr(row, field.attname) for field in row._meta.concrete_fields}


@pytest.mark.django_db(transaction=True)
def test_a_migration_does_not_cause_a_deleted_triggers_id_to_be_used_again(queued):
    queued.apply({"triggers": {"last": {"type": "manual", "job": "job"}}})
    deleted = queued.trigger("last").pk
    queued.api.call("DELETE", "triggers/last")
    constraint = models.CheckConstraint(condition=models.Q(held__gte=0), name="for_a_test")
    with connection.schema_editor() as editor:
        editor.add_constraint(Trigger, constraint)
        editor.remove_constraint(Trigger, constraint)
    queued.apply({"triggers": {"next": {"type": "manual", "job": "job"}}})
    assert queued.trigger("next").pk > deleted
