"""The transaction around all engine work."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

from triggerhub.engine.admission import listeners, result_effects
from triggerhub.engine.runs import queueing
from triggerhub.engine.store.database import DatabaseUnit
from triggerhub.engine.store.locks import can_restart
from triggerhub.engine.store.transactions import pipelined, writing
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.engine.store.wake import wake


@contextmanager
def unit_of_work() -> Iterator[UnitOfWork]:
    assert connection.in_atomic_block or can_restart(), "The function around a unit of work has to be `restartable`."
    with writing():
        unit = DatabaseUnit()
        yield unit
        settle(unit)
        with pipelined():
            unit.write()
        if unit.queues_with_work:
            transaction.on_commit(lambda: wake(unit.queues_with_work))


def settle(unit: UnitOfWork) -> None:
    """Apply the effects of finished runs, notify listeners, and unblock the executions that now have room."""
    while unit.ended or unit.notices:  # A listener can start an empty group, which ends at once.
        result_effects.apply(unit)
        listeners.deliver(unit)
    queueing.unblock(unit)
