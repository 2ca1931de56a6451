"""Caches values read from definitions until any process changes a definition."""

import math
import time
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any

from triggerhub.models.hub import DefinitionsVersion

STALE_SECONDS = 0.2


class _Generation:
    read_at = -math.inf
    stored = 0
    local = 0

    def current(self, seconds: float) -> tuple[int, int]:
        if time.monotonic() - self.read_at > seconds:
            self.stored, self.read_at = DefinitionsVersion.read(), time.monotonic()
        return self.stored, self.local


_generation = _Generation()


def forget_definitions() -> None:
    _generation.local += 1


def check_definitions_early() -> None:
    """Check the cache before it goes stale, because the web server's event loop cannot query the database."""
    _generation.current(STALE_SECONDS / 2)


def until_definitions_change[**P, R](read: Callable[P, R]) -> Callable[P, R]:
    @lru_cache(maxsize=4096)
    def remembered(generation: object, *args: Any, **kwargs: Any) -> R:
        return read(*args, **kwargs)

    return wraps(read)(lambda *args, **kwargs: remembered(_generation.current(STALE_SECONDS), *args, **kwargs))
