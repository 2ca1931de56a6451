"""From Granian's event loop to Django. Granian's own WSGI would do, but it hides that a body broke off."""

import asyncio
import io
from collections.abc import Coroutine, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.utils.module_loading import import_string
from granian.rsgi import RSGIProtocolClosed, Scope

from triggerhub.runtime.upload import PIECE_BYTES, SILENCE_SECONDS, Upload

MOST_REQUESTS = 4096
TRY_AGAIN = 503, [("Retry-After", "5")]
UNPREFIXED = {"content-type": "CONTENT_TYPE", "content-length": "CONTENT_LENGTH"}


class Gateway:
    """A small body arrives before its request takes a thread. Large ones have threads of their own."""

    _loop: asyncio.AbstractEventLoop

    def __init__(self, application: WSGIHandler) -> None:
        self._application = application
        self._shortcut = import_string(settings.HUB_WEB_SHORTCUT)
        self._threads = ThreadPoolExecutor(settings.HUB_WEB_THREADS, "web")
        self._upload_threads = ThreadPoolExecutor(settings.HUB_WEB_THREADS, "upload")
        self._open: set[Any] = set()
        self._abandoned: Future[None] = Future()

    async def __call__(self, scope: Scope, protocol: Any) -> None:
        self._loop = asyncio.get_running_loop()
        if len(self._open) >= MOST_REQUESTS:  # Granian stops counting one whose sender has hung up.
            protocol.write(*TRY_AGAIN)
            return
        self._open.add(protocol)
        try:
            await self._serve(_environ(scope), protocol)
        finally:
            self._open.remove(protocol)

    def abandon(self) -> None:
        """Have whoever is still without an answer send again, and free the threads that wait for a client."""
        for protocol in self._open.copy():
            protocol.write(*TRY_AGAIN)
        self._abandoned.set_result(None)

    async def _serve(self, environ: dict[str, Any], protocol: Any) -> None:
        length = None if "HTTP_TRANSFER_ENCODING" in environ else int(environ.get("CONTENT_LENGTH", 0))
        upload = Upload(protocol.reader(), length, self._wait)
        if length is None or length <= PIECE_BYTES:
            await upload.receive()
        if upload.whole:
            environ["CONTENT_LENGTH"] = str(len(upload.unread))
            request = self._application.request_class(environ | {"wsgi.input": io.BytesIO(upload.unread)})
            if response := await self._shortcut(request):
                protocol.write_bytes(response.status_code, list(response.items()), response.content)
                return
        environ["wsgi.input"] = io.BufferedReader(upload)
        threads = self._upload_threads if upload.arriving else self._threads
        await self._loop.run_in_executor(threads, self._respond, environ, protocol)
        await upload.discard()

    def _respond(self, environ: dict[str, Any], protocol: Any) -> None:
        headers: list[tuple[str, str]] = []
        start_response: Any = lambda _, given: headers.extend(given)  # noqa: E731
        response: Any = self._application(environ, start_response)
        with closing(response):
            if response.streaming:
                response.block_size = PIECE_BYTES
                self._stream(response, protocol.writer(response.status_code, headers))
            else:
                protocol.write_bytes(response.status_code, headers, response.content)

    def _stream(self, pieces: Iterable[bytes], writer: Any) -> None:
        async def write(piece: bytes) -> None:
            async with asyncio.timeout(SILENCE_SECONDS):
                await writer.write_bytes(piece)

        with suppress(RSGIProtocolClosed, OSError):  # The client has gone.
            try:
                for piece in pieces:
                    self._wait(write(piece))
            except BaseException:
                writer.abort()  # Or a part would pass for the whole.
                raise

    def _wait(self, work: Coroutine[Any, Any, None]) -> None:
        if not self._loop.is_closed():
            future = asyncio.run_coroutine_threadsafe(work, self._loop)
            wait([future, self._abandoned], return_when=FIRST_COMPLETED)
            if not self._abandoned.done():
                return future.result()
        work.close()
        raise OSError("The server is stopping.")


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
        key = UNPREFIXED.get(name) or f"HTTP_{name.upper().replace('-', '_')}"
        environ[key] = (";" if name == "cookie" else ",").join(headers.get_all(name))
    return environ
