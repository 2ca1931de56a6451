"""Granian's embedded server, on a thread of this process."""

import errno
import ipaddress
import socket
import threading
import time

import uvloop
from django.core.handlers.wsgi import WSGIHandler
from granian.constants import HTTPModes
from granian.log import LogLevels
from granian.server.embed.asyncio import Server

from triggerhub.engine.intake import PATIENCE_SECONDS
from triggerhub.runtime.gateway import MOST_REQUESTS, Gateway
from triggerhub.runtime.open_files import ConnectionLimit
from triggerhub.runtime.small_drf import import_drf_without_extras
from triggerhub.values.errors import HubError

GRACE_SECONDS = 3


class WebServer:
    def __init__(self, host: str, port: int) -> None:
        import_drf_without_extras()
        self._address, self._port = _claim(host, port)
        address = ipaddress.ip_address(self._address)
        self.local_only = address.is_loopback
        name = socket.gethostname() if address.is_unspecified else host
        self.url = f"http://{f'[{name}]' if ':' in name else name}:{self._port}"

    def start(self, application: WSGIHandler) -> None:
        """Returns once it takes connections."""
        limit = ConnectionLimit(self._port)
        self._gateway = Gateway(application, limit.most)
        self._server = Server(
            self._gateway,
            self._address,
            self._port,
            http=HTTPModes.http1,
            websockets=False,
            backlog=1024,
            backpressure=MOST_REQUESTS,
            log_level=LogLevels.error,
            log_dictconfig={"loggers": {}},  # Its errors go to the hub's log, in the hub's format.
        )
        self._loop = uvloop.new_event_loop()
        # Daemon threads, so that a stalled client cannot keep the process from exiting.
        self._thread = threading.Thread(target=self._serve, name="web server", daemon=True)
        self._thread.start()
        threading.Thread(target=limit.enforce, args=[self._gateway.served_clients], daemon=True).start()
        while not self._listening():
            self._thread.join(0.005)
            if not self._thread.is_alive():
                raise HubError(f"Cannot listen at {self.url}.")

    def stop(self) -> None:
        """Take no more requests, and answer those that have begun."""
        self._loop.call_soon_threadsafe(self._server.stop)
        self._thread.join(GRACE_SECONDS)
        self._gateway.close()
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self._gateway.busy and self._thread.is_alive() and time.monotonic() < deadline:
            self._thread.join(0.05)
        self._thread.join(0.2)  # Time to send the last responses.

    def _serve(self) -> None:
        self._loop.run_until_complete(self._server.serve())

    def _listening(self) -> bool:
        try:
            socket.create_connection((self._address, self._port), timeout=1).close()
        except ConnectionRefusedError:
            return False
        return True


def _claim(host: str, port: int) -> tuple[str, int]:
    """Granian would share a port with whatever else listens there, so try it first."""
    try:
        family, _, _, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        with socket.create_server(address[:2], family=family) as probe:
            return str(address[0]), probe.getsockname()[1]
    except (OSError, OverflowError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise HubError(
                f"Port {port} on {host} is in use; stop what listens there, or choose another --port."
            ) from None
        raise HubError(f"Cannot listen on {host}:{port}: {error}") from None
