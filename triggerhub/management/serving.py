"""What `serve`, `web`, `worker` and `beat` share."""

import logging
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.db import connection

from triggerhub.management.base import HubCommand
from triggerhub.runtime.rescue import watching_home
from triggerhub.values.errors import HubError

logger = logging.getLogger(__name__)


class Serving(HubCommand):
    needs_hub = False
    is_one_role = True

    def handle(self, **options: Any) -> None:
        if self.is_one_role:
            self._require_servers()
        self.open_hub()
        with watching_home():
            super().handle(**options)

    def warn(self, *lines: object) -> None:
        """Standard error is its log, which may be JSON."""
        for line in lines:
            logger.info("%s", line)

    def add_address_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (127.0.0.1)")
        parser.add_argument("--port", type=int, default=8787, help="the port to listen on (8787)")

    def _require_servers(self) -> None:
        if connection.vendor != "postgresql" or not settings.HUB_HAS_BROKER:
            raise HubError(
                "Separate roles need PostgreSQL and Redis: set TRIGGERHUB_DATABASE_URL and TRIGGERHUB_BROKER_URL, "
                "or use `triggerhub serve`."
            )

    def announce(self, url: str, password: str | None, **more: Any) -> None:
        address = f"{settings.HUB_URL or url}/"
        login = [f"Sign in as admin, password: {password}"] if password else []
        self.show({"url": address, "password": password, **more}, *login, f"TriggerHub is ready at {address}")
