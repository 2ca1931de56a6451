"""Passes requests from Granian's event loop to Django. Granian's own WSGI mode hides that a body was cut off."""

import asyncio
import io
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.utils.module_loading import import_string
from granian.rsgi import RSGIProtocolClosed, Scope

from triggerhub.engine.admission.gate import refusal
from triggerhub.engine.store.transactions import release_connection
from triggerhub.runtime.upload import PIECE_BYTES, SILENCE_SECONDS, Upload

MOST_REQUESTS = 4096
UNPREFIXED = frozendict({"content-type": "CONTENT_TYPE", "content-length": "CONTENT_LENGTH"})


class Closed(Exception):
    pass


class Gateway:
    """Threads do not wait for slow clients, except to read a large body, which uses a separate thread pool."""

    def __init__(self, application: WSGIHandler, most_connections: int) -> None:
        self._application = application
        self._most_requests = min(MOST_REQUESTS, most_connections)
        self._shortcuts = [import_string(name) for name in settings.HUB_WEB_SHORTCUTS]
        self._threads = ThreadPoolExecutor(settings.HUB_WEB_THREADS, "web")
        self._upload_threads = ThreadPoolExecutor(settings.HUB_WEB_THREADS, "upload")
        self._unanswered: dict[Any, tuple[str, Upload]] = {}
        self._open = True

    @property
    def busy(self) -> bool:
        return bool(self._unanswered)

    def served_clients(self) -> set[str]:
        """The addresses of the clients whose requests have fully arrived and are being handled."""
        return {client for client, upload in self._unanswered.copy().values() if not upload.arriving}

    def close(self) -> None:
        """Let the requests that are being handled finish, and tell all other clients to retry."""
        self._open = False  # First, so that a request whose body completes a moment later is not handled.
        for protocol, (_, upload) in self._unanswered.copy().items():
            if upload.arriving:
                _refuse(protocol)
                upload.give_up()
                self._unanswered.pop(protocol, None)

    async def __call__(self, scope: Scope, protocol: Any) -> None:
        # Granian's own limit stops counting a request when its client disconnects.
        if len(self._unanswered) >= self._most_requests:
            _refuse(protocol)
            return
        environ = _environ(scope)
        length = None if "HTTP_TRANSFER_ENCODING" in environ else int(environ.get("CONTENT_LENGTH", 0))
        upload = Upload(protocol.reader(), length)
        self._unanswered[protocol] = scope.client, upload
        try:
            if length is None or length <= PIECE_BYTES:
                await upload.receive()
            await self._serve(environ, upload, protocol)
        except Closed:
            _refuse(protocol)
        finally:
            self._unanswered.pop(protocol, None)
        if upload.arriving:
            await upload.discard()

    async def _serve(self, environ: dict[str, Any], upload: Upload, protocol: Any) -> None:
        self._require_open()
        if upload.whole:
            environ.pop("HTTP_TRANSFER_ENCODING", None)
            environ["CONTENT_LENGTH"] = str(len(upload.unread))
            request = self._application.request_class(environ | {"wsgi.input": io.BytesIO(upload.unread)})
            for shortcut in self._shortcuts:
                if response := await shortcut(request):
                    protocol.write_bytes(response.status_code, list(response.items()), response.content)
                    return
        environ["wsgi.input"] = io.BufferedReader(upload)
        threads = self._upload_threads if upload.arriving else self._threads
        if download := await self._on(threads, self._respond, environ, protocol):
            self._unanswered.pop(protocol, None)
            await self._stream(*download)

    def _respond(self, environ: dict[str, Any], protocol: Any) -> tuple[Any, Any] | None:
        """Send the response. For a streaming one, send only the headers, and return it with its writer."""
        headers: list[tuple[str, str]] = []
        start_response: Any = lambda _, given: headers.extend(given)  # noqa: E731
        response: Any = self._application(environ, start_response)
        if response.streaming:
            return response, protocol.writer(response.status_code, headers)
        protocol.write_bytes(response.status_code, headers, response.content)
        response.close()
        return None

    async def _stream(self, response: Any, writer: Any) -> None:
        response.block_size = PIECE_BYTES
        pieces = iter(response)
        with suppress(RSGIProtocolClosed, TimeoutError):  # The client has gone.
            try:
                while (piece := await self._on(self._threads, next, pieces, None)) is not None:
                    async with asyncio.timeout(SILENCE_SECONDS):
                        await writer.write_bytes(piece)
            except BaseException:
                writer.abort()  # Otherwise the client would take the partial body for a complete one.
                raise
            finally:
                response.close()

    async def _on[R](self, threads: ThreadPoolExecutor, work: Callable[..., R], *args: Any) -> R:
        def begin() -> R:
            self._require_open()
            try:
                return work(*args)
            finally:
                release_connection()

        self._require_open()
        return await asyncio.wrap_future(threads.submit(begin))

    def _require_open(self) -> None:
        if not self._open:
            raise Closed


def _refuse(protocol: Any) -> None:
    answer = refusal("unavailable", "The server is too busy, or is stopping. Send the request again.").answer()
    protocol.write_str(503, [("Content-Type", "application/json"), ("Retry-After", "5")], json.dumps(answer))


def _environ(scope: Scope) -> dict[str, Any]:
    host, _, port = scope.server.rpartition(":")
    environ = {
        "REQUEST_METHOD": scope.method,
        "PATH_INFO": scope.path.encode().decode("latin-1"),
        "QUERY_STRING": scope.query_string.encode().decode("latin-1"),
        "REMOTE_ADDR": scope.client.rpartition(":")[0].strip("[]"),
        "SERVER_NAME": host,
        "SERVER_PORT": port,
        "wsgi.url_scheme": scope.scheme,
        "wsgi.input_terminated": True,
    }
    headers: Any = scope.headers
    for name in headers:  # A value beyond ASCII comes out empty.
        if name in UNPREFIXED:
            environ[UNPREFIXED[name]] = headers[name]
        else:
            separator = ";" if name == "cookie" else ","
            environ[f"HTTP_{name.upper().replace('-', '_')}"] = separator.join(headers.get_all(name))
    return environ
