"""A relay to PostgreSQL that lets a commit through and hangs up before its answer."""

import select
import socket
import threading
from socketserver import BaseRequestHandler, ThreadingTCPServer


class Relay(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, target_port):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.target_port, self.port = target_port, self.server_address[1]
        self.doomed = set()
        """The next transaction that says one of these loses its answer."""
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """The hub's processes are killed in the end."""


class _Connection(BaseRequestHandler):
    def handle(self):
        said = b""
        with socket.create_connection(("127.0.0.1", self.server.target_port)) as database:
            while True:
                source = select.select([self.request, database], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                if source is database:
                    self.request.sendall(data)
                    continue
                database.sendall(data)
                said = data if b"BEGIN" in data else said + data
                if b"COMMIT\0" in data and (met := {text for text in set(self.server.doomed) if text in said}):
                    self.server.doomed -= met
                    database.recv(65536)
                    return
