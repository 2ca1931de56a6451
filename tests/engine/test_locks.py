"""A unit that has to wait for another transaction's locks."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier, BrokenBarrierError

import pytest
from django.db import connection
from django.db.models import F

from tests.support.servers import wait_for
from triggerhub.engine.scope import unit_of_work
from triggerhub.engine.store.locks import restartable
from triggerhub.engine.store.transactions import writing
from triggerhub.models import Job

NAMES = ("a", "b", "c")
JOBS = {name: {"kind": "command", "command": ["true"]} for name in NAMES}


@restartable
def lock(*steps):
    try:
        with unit_of_work() as unit:
            for ids in steps:
                unit.lock(**ids)
            return {job.name: job.runs_that_day for job in unit.jobs.values()}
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
    hub.apply({"jobs": JOBS, "triggers": {name: {"type": "manual", "job": name} for name in NAMES}})
    ids = {
        "trigger_ids": [hub.trigger(name).pk for name in by_trigger],
        "job_ids": [hub.job(name).pk for name in NAMES if name not in by_trigger],
    }
    with ThreadPoolExecutor(1) as pool, writing():  # Commits, and then waits for the thread.
        Job.objects.update(runs_that_day=F("runs_that_day") + 1)
        locked = pool.submit(lock, ids)
        wait_for(someone_waits)
    assert locked.result() == dict.fromkeys(NAMES, 1)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("by_trigger", [False, True])
def test_it_holds_no_later_job_while_it_waits_for_one_that_it_found_late(hub, by_trigger):
    hub.apply({"jobs": JOBS, "triggers": {"a": {"type": "manual", "job": "a"}}})
    early = {"job_ids": [hub.job("b").pk]}
    late = {"trigger_ids": [hub.trigger("a").pk]} if by_trigger else {"job_ids": [hub.job("a").pk]}
    with ThreadPoolExecutor(1) as pool, writing():
        Job.objects.filter(name="a").update(runs_that_day=1)
        locked = pool.submit(lock, early, late)
        wait_for(someone_waits)
        assert len(Job.objects.select_for_update(skip_locked=True)) == len(NAMES)
        Job.objects.filter(name="b").update(runs_that_day=2)
    assert locked.result() == {"a": 1, "b": 2}


@pytest.mark.django_db(transaction=True)
def test_a_job_that_has_been_removed_is_left_out(hub):
    hub.apply({"jobs": JOBS})
    assert lock({"job_ids": [hub.job("a").pk]}, {"job_ids": [hub.job("b").pk, 10**9]}).keys() == {"a", "b"}


@pytest.mark.django_db(transaction=True)
def test_two_that_lock_in_opposite_orders_both_get_through(hub):
    hub.apply({"jobs": JOBS})
    ids, both_hold_one = [hub.job(name).pk for name in NAMES], Barrier(2)

    @restartable
    def count(first, *others):
        try:
            with unit_of_work() as unit:
                unit.lock(job_ids=[first])
                with suppress(BrokenBarrierError):
                    both_hold_one.wait(timeout=1)
                unit.lock(job_ids=others)
                for job in unit.jobs.values():
                    job.runs_that_day += 1
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        for done in [pool.submit(count, *ids), pool.submit(count, *reversed(ids))]:
            done.result()
    assert [hub.job(name).runs_that_day for name in NAMES] == [2, 2, 2]


@pytest.mark.django_db(transaction=True)
def test_a_session_that_could_not_start_again_is_a_mistake():
    with pytest.raises(AssertionError, match="restartable"), unit_of_work():
        pass
