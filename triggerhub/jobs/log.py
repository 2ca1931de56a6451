"""An attempt's log: masked, bounded, and readable while it grows."""

import codecs
import threading

from triggerhub.values.masking import Masker

KEPT = 512 * 1024  # Characters, at each end.


class Log:
    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._lock = threading.Lock()
        self._head = self._tail = self._held_back = ""
        self.length = 0

    def write(self, data: bytes) -> None:
        with self._lock:
            text, self._held_back = self._masker.split(self._held_back + self._decoder.decode(data))
            self._append(text)

    def line(self, text: str) -> None:
        self.write(f"{text}\n".encode(errors="replace"))

    def close(self) -> None:
        with self._lock:
            self._append(self._masker.mask(self._held_back + self._decoder.decode(b"", final=True)))
            self._held_back = ""

    def text(self) -> str:
        with self._lock:
            left_out = self.length - len(self._head) - len(self._tail)
            return self._head + (f"\n[{left_out:,} characters left out]\n" if left_out else "") + self._tail

    def _append(self, text: str) -> None:
        room = KEPT - len(self._head)
        self._head += text[:room]
        self._tail = (self._tail + text[room:])[-KEPT:]
        self.length += len(text)
