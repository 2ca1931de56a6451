"""Database transactions, and what to do when one fails."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext

from django.db import Error as DatabaseError
from django.db import InterfaceError, InternalError, OperationalError, connection, transaction

from triggerhub.engine.store.locks import restartable
from triggerhub.models import DefinitionsVersion
from triggerhub.models.cache import forget_definitions

logger = logging.getLogger(__name__)
OUTAGE = (OperationalError, InterfaceError, InternalError)
"""Errors of the database and not of the work, so the work can be tried again later."""
READ_ONLY = "25006"
# Other temporary errors: a missing privilege, and prepared statements that a failover or migration made invalid.
PASSING = ("42501", "26000", "42P05", "0A000")

# SQLite allows one writer, and the others sleep and retry. Threads that wait on this lock proceed without that delay.
_sqlite_writer = threading.Lock()


@contextmanager
def writing() -> Iterator[None]:
    queues_here = connection.vendor == "sqlite" and not connection.in_atomic_block
    try:
        with _sqlite_writer if queues_here else nullcontext(), transaction.atomic():
            yield
    except DatabaseError as error:
        if getattr(error.__cause__, "sqlstate", None) not in (READ_ONLY, *PASSING):
            raise
        drop_connections()
        raise OperationalError(*error.args) from error


@contextmanager
def pipelined() -> Iterator[None]:
    """On PostgreSQL, send statements without waiting for each answer. Their counts of rows are not known."""
    if connection.vendor != "postgresql":
        yield
        return
    connection.ensure_connection()
    with connection.wrap_database_errors, connection.connection.pipeline():
        yield


def drop_connections() -> None:
    """After a failover the pool's connections are broken, or lead to a server that stays read-only."""
    if pool := getattr(connection, "pool", None):
        pool.drain()


@contextmanager
def changing_definitions() -> Iterator[None]:
    """One writer at a time. This process drops its cached definitions at once, and the others within 0.2 s."""
    with writing():
        DefinitionsVersion.advance()
        yield
        transaction.on_commit(forget_definitions)
    forget_definitions()  # Also after a dry run, and within a caller's own transaction.


def allow_pauses(seconds: float) -> None:
    """Set how long this transaction may be idle before PostgreSQL ends it and frees its locks."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"SET LOCAL idle_in_transaction_session_timeout = {int(seconds * 1000)}")


def release_connection() -> None:
    """Give a pooled connection back before waiting for something else."""
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        connection.close()


def together_or_singly[T, R](
    work: Callable[[Sequence[T]], list[R]], items: Sequence[T], on_error: Callable[[T, Exception], R]
) -> list[R]:
    """Handle the items in one transaction. If that fails, handle each alone, so that one bad item fails only itself.

    An outage is raised instead, because the commit may or may not have succeeded.
    """
    try:
        return restartable(work)(items)
    except OUTAGE:
        raise
    except Exception as error:
        if len(items) > 1:
            return [result for item in items for result in together_or_singly(work, [item], on_error)]
        logger.exception("An item could not be handled")
        return [on_error(items[0], error)] if items else []
