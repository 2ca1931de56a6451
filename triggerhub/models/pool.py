from datetime import UTC, datetime
from functools import lru_cache

from django.db import models

from triggerhub.models.base import Addressed, Named
from triggerhub.models.reading import read_pool
from triggerhub.values.pools import PoolSettings

MOST_ENTRIES = 1000
_parse = lru_cache(maxsize=1024)(read_pool)


class Pool(Named):
    """A limit that jobs share. Its holders are counted from its executions in progress, so no place can leak."""

    spec = models.TextField()
    starts = models.JSONField(default=list)  # [timestamp, count] for the starts within its rate's period, oldest first.

    objects = Addressed["Pool"].as_manager()

    @property
    def settings(self) -> PoolSettings:
        return _parse(self.spec)

    def _recent_starts(self, now: datetime) -> list[list[float]]:
        rate = self.settings.parsed_rate
        since = (now - rate.period).timestamp() if rate else now.timestamp()
        return [entry for entry in self.starts if entry[0] > since]

    def _starts_left(self, now: datetime) -> int | None:
        rate = self.settings.parsed_rate
        return rate.starts - int(sum(count for _, count in self._recent_starts(now))) if rate else None

    def room(self, holders: int, now: datetime) -> int:
        """How many more attempts may start now."""
        size = self.settings.size
        limits = [left for left in (size and size - holders, self._starts_left(now)) if left is not None]
        return 0 if self.settings.unreadable else max(0, min(limits))

    def rate_allows_at(self, now: datetime) -> datetime:
        """When its rate allows the next start."""
        rate, left, at = self.settings.parsed_rate, self._starts_left(now) or 0, now
        for timestamp, count in self._recent_starts(now):
            if not rate or left > 0:
                break
            left, at = left + int(count), datetime.fromtimestamp(timestamp, UTC) + rate.period
        return at

    def count_starts(self, count: int, now: datetime) -> None:
        """Record starts for the rate.

        Starts that are close together share an entry, so the list stays short at any rate.
        """
        rate = self.settings.parsed_rate
        assert rate
        self.starts, step = self._recent_starts(now), rate.period.total_seconds() / MOST_ENTRIES
        at = max([now.timestamp(), *(timestamp for timestamp, _ in self.starts[-1:])])
        if self.starts and self.starts[-1][0] // step == at // step:
            count += int(self.starts.pop()[1])
        self.starts.append([at, count])
