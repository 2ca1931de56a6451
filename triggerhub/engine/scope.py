"""The transaction around all engine work."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

from triggerhub.engine.admission import listeners
from triggerhub.engine.runs import dispatch
from triggerhub.engine.store.locks import can_restart
from triggerhub.engine.store.transactions import writing
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.engine.store.wake import wake


@contextmanager
def unit_of_work() -> Iterator[UnitOfWork]:
    assert connection.in_atomic_block or can_restart(), "The function around a unit has to be `restartable`."
    with writing():
        unit = UnitOfWork()
        yield unit
        settle(unit)
        unit.write()
        if unit.queues_with_work:
            transaction.on_commit(lambda: wake(unit.queues_with_work))


def settle(unit: UnitOfWork) -> None:
    """Carry out what follows from the work so far."""
    listeners.deliver(unit)
    dispatch.unblock(unit)
    unit.flush()
