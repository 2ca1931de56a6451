import uuid

from django.db import connection

from triggerhub.models import ConsumedId, bulk


def consume(keys):
    bulk.insert([ConsumedId(scope=scope, event_id=id, fingerprint="", decision_id=uuid.uuid4()) for scope, id in keys])


def found(keys):
    return {(used.scope, used.event_id) for used in ConsumedId.with_keys(keys)}


def work_of(action):
    """Index entries read on PostgreSQL, and steps taken on SQLite."""
    if connection.vendor == "postgresql":
        read = "SELECT pg_stat_get_xact_tuples_returned('triggerhub_consumedid_pkey'::regclass)"
        (before,) = connection.connection.execute(read).fetchone()
        action()
        return connection.connection.execute(read).fetchone()[0] - before
    steps = []
    connection.connection.set_progress_handler(lambda: steps.append(1), 1)
    action()
    connection.connection.set_progress_handler(None, 1)
    return len(steps)


def test_an_id_is_found_only_in_its_own_scope_and_exactly_as_written(db):
    ids = ["7", "007", 'a "b" \\ %s', "é😀", "null"]
    consume([*(("trigger 1", id) for id in ids), ("trigger 2", "other")])
    for id in ids:
        assert found({("trigger 1", id), ("trigger 1", "other"), ("trigger 2", id)}) == {("trigger 1", id)}


def test_looking_for_ids_takes_no_more_work_when_their_trigger_has_consumed_many(db):
    wanted = {("trigger 1", f"first {n}") for n in range(30)}
    consume(wanted)
    at_first = work_of(lambda: found(wanted))
    consume(("trigger 1", f"later {n}") for n in range(5000))
    assert 0 < work_of(lambda: found(wanted)) <= 2 * at_first
