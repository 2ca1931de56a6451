"""Granian, as threads of this process."""

import errno
import ipaddress
import socket
import threading
import time
from typing import Any

from django.core.handlers.wsgi import WSGIHandler
from granian.constants import HTTPModes, Interfaces, Loops
from granian.log import LogLevels
from granian.server.mt import MTServer

from triggerhub.engine.intake import PATIENCE_SECONDS
from triggerhub.runtime.gateway import MOST_REQUESTS, Gateway
from triggerhub.values.errors import HubError

GRACE_SECONDS = 3


class WebServer(MTServer):
    """The threaded server, run under the GIL, and without taking over the signals."""

    def __init__(self, host: str, port: int) -> None:
        address, port = _claim(host, port)
        self.local_only = ipaddress.ip_address(address).is_loopback
        name = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else host
        self.url = f"http://{f'[{name}]' if ':' in name else name}:{port}"
        super().__init__(
            "triggerhub",
            address=address,
            port=port,
            interface=Interfaces.RSGI,
            loop=Loops.uvloop,
            http=HTTPModes.http1,
            websockets=False,
            backpressure=MOST_REQUESTS,
            log_level=LogLevels.error,
        )

    def start(self, application: WSGIHandler) -> None:
        self._gateway = Gateway(application)
        self.serve(target_loader=lambda: self._gateway, wrap_loader=False)

    def _serve(self, spawn_target: Any, target_loader: Any) -> None:
        self._init_shared_socket()  # type: ignore[no-untyped-call]
        # A daemon's threads are daemons. Otherwise a client that stalls keeps the process from ending.
        parent = threading.Thread(target=self._spawn_workers, args=(spawn_target, target_loader()), daemon=True)
        parent.start()
        parent.join()

    def stop(self) -> None:
        """Take no more requests, and answer those that have begun."""
        worker: Any = self.wrks[0]
        worker.terminate()
        worker.join(GRACE_SECONDS)
        self._gateway.close()
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self._gateway.busy and worker.inner.is_alive() and time.monotonic() < deadline:
            worker.join(0.05)
        worker.join(0.2)  # For the last answers to leave.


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
