"""Threads that outlast a database outage."""

import logging
import time
from collections.abc import Callable

from django.db import connection

from triggerhub.engine.store.transactions import OUTAGE, drop_connections

logger = logging.getLogger(__name__)
PAUSE_AFTER_ERROR = 0.5
OUTAGE_PATIENCE_SECONDS = 0.1


class Resilient:
    """Calls a step and survives its errors. An outage is logged when it begins and when it ends."""

    def __init__(self, name: str, step: Callable[[], float]) -> None:
        self._name, self._step = name, step
        self._failing_since: float | None = None

    def __call__(self) -> float:
        """The seconds to wait before the next call."""
        try:
            seconds = self._step()
        except Exception as error:
            if self._failing_since is None:
                logger.error("The %s is held up: %s", self._name, error, exc_info=not isinstance(error, OUTAGE))
                self._failing_since = time.monotonic()
            connection.close()
            if isinstance(error, OUTAGE):
                _expect_outage()
            return PAUSE_AFTER_ERROR
        if self._failing_since is not None:
            logger.info("The %s goes on, after %.0f s.", self._name, time.monotonic() - self._failing_since)
            self._failing_since = None
            _expect_service()
        return seconds


def _expect_outage() -> None:
    """Shorten the wait for a connection, so that callers get their 503 at once."""
    drop_connections()
    if pool := getattr(connection, "pool", None):
        pool.timeout = OUTAGE_PATIENCE_SECONDS


def _expect_service() -> None:
    if pool := getattr(connection, "pool", None):
        pool.timeout = connection.settings_dict["OPTIONS"]["pool"]["timeout"]
