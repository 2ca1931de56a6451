"""Reads many messages of a Redis queue at once. Kombu takes three round trips for each."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from redis import Redis


class RedisBacklog:
    """Messages stay in the queue until they are acknowledged, so another reader may get them too."""

    def __init__(self, channel: Any, queue: str) -> None:
        self._channel = channel
        self._client: Any = Redis(connection_pool=channel.pool)
        self._key = f"{channel.global_keyprefix}{queue}"
        self._acknowledged: list[bytes] = []

    def peek(self, most: int, task: str) -> Iterator[Any]:
        """The messages for this task among the oldest `most` in the queue."""
        for raw in reversed(self._client.lrange(self._key, -most, -1)):
            if task.encode() in raw:
                message = self._channel.Message(json.loads(raw), channel=self._channel)
                message.ack = partial(self._acknowledged.append, raw)
                yield message

    def remove_acknowledged(self) -> None:
        pipeline = self._client.pipeline(transaction=False)
        for raw in self._acknowledged:
            pipeline.lrem(self._key, -1, raw)
        self._acknowledged.clear()
        pipeline.execute()
