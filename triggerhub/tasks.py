"""What goes through the broker: the hint that there is work, and housekeeping, which is safe to run twice."""

import logging
import threading
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from celery import Task, shared_task
from django.contrib.sessions.models import Session
from django.db import connection

from triggerhub.engine.store.transactions import OUTAGE
from triggerhub.engine.store.wake import WAKE, local_workers
from triggerhub.models import AuditEntry, Process, clock
lazy from triggerhub.ledger.retention import archive_if_nearly_full, archive_if_old

logger = logging.getLogger(__name__)
AUDIT_KEPT = timedelta(days=400)
_archiving = threading.Lock()


class WakeTask(Task):  # type: ignore[type-arg]
    def start_strategy(self, *_: Any, **__: Any) -> Callable[..., None]:
        """Handle messages on the consumer's thread, because a trip through Celery's pool would delay each run."""

        def handle(message: Any, *_: Any) -> None:
            self.run(message.delivery_info["routing_key"])
            message.ack()

        return handle


@shared_task(name=WAKE, base=WakeTask)
def wake(queue: str) -> None:
    for poke in local_workers:
        poke({queue})


@shared_task(name="triggerhub.archive")
def archive() -> None:
    if _archiving.acquire(blocking=False):
        try:
            for removed in filter(None, [archive_if_old(), archive_if_nearly_full()]):
                logger.info(
                    "Archived %(decisions)d decisions and %(executions)d executions, and freed %(bytes)d bytes.",
                    removed,
                )
        except OUTAGE as error:
            logger.warning("Archiving is held up: %s", error)
        finally:
            _archiving.release()
            connection.close()


@shared_task(name="triggerhub.tidy")
def tidy() -> None:
    try:
        now = clock.now()
        Session.objects.filter(expire_date__lt=now).delete()
        AuditEntry.objects.filter(at__lt=now - AUDIT_KEPT).exclude(action="delete").delete()
        Process.objects.filter(seen_at__lt=now - timedelta(hours=1)).delete()
    except OUTAGE as error:
        logger.warning("Tidying is held up: %s", error)
    finally:
        connection.close()
