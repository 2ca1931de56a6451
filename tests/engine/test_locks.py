"""A session that has to wait for another transaction's locks."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier, BrokenBarrierError

import pytest
from django.db import connection
from django.db.models import F

from tests.support.servers import wait_for
from triggerhub.engine.transaction import retrying_deadlocks, session_scope, writing
from triggerhub.models import Job

NAMES = ("a", "b", "c")


def lock(**ids):
    try:
        with session_scope() as session:
            session.lock(**ids)
            return {job.name: job.runs_that_day for job in session.jobs.values()}
    finally:
        connection.close()


def someone_waits():
    if connection.vendor == "sqlite":  # It lets no second transaction begin.
        return True
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
        return cursor.fetchone()[0]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("by_trigger", ["", "b", "ac", "abc"])
def test_it_gets_every_job_as_the_other_left_it(hub, by_trigger):
    jobs = {name: {"kind": "command", "command": ["true"]} for name in NAMES}
    hub.apply({"jobs": jobs, "triggers": {name: {"type": "manual", "job": name} for name in NAMES}})
    ids = {
        "trigger_ids": [hub.trigger(name).pk for name in by_trigger],
        "job_ids": [hub.job(name).pk for name in NAMES if name not in by_trigger],
    }
    with ThreadPoolExecutor(1) as pool, writing():  # Commits, and then waits for the thread.
        Job.objects.update(runs_that_day=F("runs_that_day") + 1)
        locked = pool.submit(lock, **ids)
        wait_for(someone_waits)
    assert locked.result() == dict.fromkeys(NAMES, 1)


@pytest.mark.django_db(transaction=True)
def test_two_that_lock_in_opposite_orders_both_get_through(hub):
    hub.apply({"jobs": {name: {"kind": "command", "command": ["true"]} for name in NAMES}})
    ids, both_hold_one = [hub.job(name).pk for name in NAMES], Barrier(2)

    @retrying_deadlocks
    def count(first, *others):
        try:
            with session_scope() as session:
                session.lock(job_ids=[first])
                with suppress(BrokenBarrierError):
                    both_hold_one.wait(timeout=1)
                session.lock(job_ids=others)
                for job in session.jobs.values():
                    job.runs_that_day += 1
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        for done in [pool.submit(count, *ids), pool.submit(count, *reversed(ids))]:
            done.result()
    assert [hub.job(name).runs_that_day for name in NAMES] == [2, 2, 2]
