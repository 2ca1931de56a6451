"""Servers on loopback for jobs to call."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


class HttpMock:
    """Keeps each request. `reply(request)` gives a status, a body and perhaps headers."""

    def __init__(self, keep_alive=False, tls=None):
        self.keep_alive = keep_alive
        self.requests = []
        self.reply = lambda request: (200, {})
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self._server.handle_error = lambda *_: None  # A job that times out hangs up.
        self.port = self._server.server_port
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def _handler(self):
        mock = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1" if mock.keep_alive else "HTTP/1.0"

            def answer(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                request = SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body)
                request.json = json.loads(body) if "json" in self.headers.get("Content-Type", "") else None
                request.client = self.client_address
                mock.requests.append(request)
                status, content, *headers = mock.reply(request)
                content = content if isinstance(content, bytes) else json.dumps(content).encode()
                self.send_response(status)
                for name, value in {"Content-Length": len(content), **(headers[0] if headers else {})}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

            def log_message(self, *_):
                pass

        return Handler
