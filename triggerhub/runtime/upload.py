"""A request's body, which the event loop receives and a thread reads."""

import asyncio
import io
from concurrent.futures import FIRST_COMPLETED, Future, InvalidStateError, wait
from contextlib import suppress
from typing import Any

from granian.rsgi import RSGIReadError

from triggerhub.engine.store.transactions import release_connection

PIECE_BYTES = 64 * 1024
SILENCE_SECONDS = 30
MOST_DISCARDED_BYTES = 64 * 1024 * 1024


class Upload(io.RawIOBase):
    """Reading a body that was cut off or has stalled raises OSError, so it is never taken for a complete one."""

    def __init__(self, reader: Any, length: int | None) -> None:
        """`length` is None for a chunked body."""
        self._reader, self._length = reader, length
        self._loop = asyncio.get_running_loop()
        self._received = 0
        self._broken: Future[None] = Future()
        self.unread = bytearray()
        self.whole = length == 0

    @property
    def arriving(self) -> bool:
        return not (self.whole or self._broken.done())

    async def receive(self) -> None:
        """Receive until `PIECE_BYTES` are unread, or the body ends."""
        try:
            while self.arriving and len(self.unread) < PIECE_BYTES:
                async with asyncio.timeout(SILENCE_SECONDS):
                    data, ended = await self._reader.read()
                self.unread += data
                self._received += len(data)
                self.whole = ended or self._received == self._length
        except RSGIReadError, TimeoutError:
            self.give_up()

    def give_up(self) -> None:
        with suppress(InvalidStateError):
            self._broken.set_result(None)

    async def discard(self) -> None:
        """Read and drop the rest of the body. Many clients read the response only after they have sent everything."""
        with suppress(TimeoutError):
            async with asyncio.timeout(SILENCE_SECONDS):
                while self.arriving and self._received < MOST_DISCARDED_BYTES:
                    self.unread.clear()
                    await self.receive()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self.arriving and not self.unread:
            release_connection()
            piece = asyncio.run_coroutine_threadsafe(self.receive(), self._loop)
            wait([piece, self._broken], return_when=FIRST_COMPLETED)  # The loop may end first.
        if self._broken.done() or not (self.unread or self.whole):
            raise OSError("The body broke off or stalled.")
        size = min(len(buffer), len(self.unread))
        buffer[:size] = self.unread[:size]
        del self.unread[:size]
        return size
