"""The undocumented parts of Django that the hub uses. A failure here means that Django has changed one."""

import pytest
from django.db import IntegrityError, connection, transaction

from triggerhub.models import Decision, Execution, Job, Subscription, Trigger, django_internals
from triggerhub.models.prepared import Param, Prepared


@pytest.fixture
def filled(hub):
    hub.apply("""
        jobs: {job: {kind: command, command: ["true"]}}
        triggers: {t: {type: event, events: a, job: job}}
    """)
    hub.fire("t")
    hub.work()


@pytest.mark.parametrize("model", [Decision, Execution, Job, Trigger])
def test_a_prepared_query_gives_the_rows_that_django_gives(filled, model):
    ours, theirs = Prepared(model.objects.filter(namespace=Param("name")))(name="default")[0], model.objects.get()
    assert ours._state.fields_cache == {}
    assert {name: getattr(ours._state, name) for name in vars(theirs._state)} == vars(theirs._state)
    assert vars(ours) | {"_state": None} == vars(theirs) | {"_state": None}


@pytest.mark.parametrize("model", [Decision, Execution, Trigger])
def test_a_new_row_is_the_one_that_django_makes(model):
    ours, theirs = django_internals.new_row(model, namespace="team", job_id=1), model(namespace="team", job_id=1)
    assert (ours._state.adding, ours._state.db) == (theirs._state.adding, theirs._state.db)
    assert vars(ours) | {"_state": None} == vars(theirs) | {"_state": None}


def test_a_values_list_and_a_subquery_are_told_apart(filled):
    rows = Trigger.objects.filter(pk__among=Subscription.objects.values("trigger")).values_list("name", "type")
    assert Prepared(rows)() == [["t", "event"]]


def test_the_planning_cursor_takes_part_in_transactions_and_raises_djangos_errors(filled):
    with pytest.raises(IntegrityError), transaction.atomic(), django_internals.planning_cursor() as cursor:
        cursor.execute("UPDATE triggerhub_trigger SET name = %s", ["renamed"])
        cursor.execute("UPDATE triggerhub_trigger SET name = NULL")
    assert Trigger.objects.get().name == "t"


def test_delete_all_empties_one_table(filled):
    django_internals.delete_all(Subscription, connection.alias)
    assert (Subscription.objects.count(), Trigger.objects.count()) == (0, 1)
