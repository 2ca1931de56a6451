"""Connections to a user's broker. Nothing here waits for it without a limit."""

import json
import math
import ssl
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from amqp.exceptions import MessageNacked, NotFound
from kombu import Connection, Exchange, Producer
from kombu.transport import get_transport_cls

from triggerhub.jobs.run import JobError
from triggerhub.values.data import canonical

TIMEOUT_SECONDS = 5
TRUSTED_SECONDS = 0.02  # If the broker answered this recently, skip the ping before the next message.
DEFAULT_OPTIONS = {
    "max_retries": 0,
    "confirm_publish": True,
    "socket_keepalive": True,
    **dict.fromkeys(("socket_timeout", "socket_connect_timeout", "read_timeout", "write_timeout"), TIMEOUT_SECONDS),
}
CONTROL = Exchange("celery.pidbox", "fanout", durable=False, delivery_mode="transient")

_making = threading.Lock()


class Unreachable(JobError):
    def __init__(self, error: BaseException) -> None:
        super().__init__(f"Cannot reach the Celery broker: {type(error).__name__}: {error}")


class Unconfirmed(JobError):
    """The broker may or may not have the message."""


def check_url(url: str) -> None:
    scheme, separator, _ = url.partition("://")
    if not separator or scheme == "memory":
        raise JobError("The broker must be a URL that your workers share, such as redis://host/0 or amqp://host//.")
    try:
        get_transport_cls(scheme.partition("+")[0].replace("amqps", "amqp"))
    except KeyError, ImportError, ValueError:
        raise JobError(f"The hub has no driver for a broker at {scheme}://.") from None


def verified(url: str) -> str:
    """Require a valid certificate for rediss://. Otherwise Celery checks none for a broker, and rejects a backend."""
    if not url.startswith("rediss://") or "ssl_cert_reqs=" in url:
        return url
    return f"{url}{'&' if '?' in url else '?'}ssl_cert_reqs=required"


class Broker:
    def __init__(self, url: str, options: dict[str, Any]) -> None:
        check_url(url)
        self._url, self._options = verified(url), options
        self._idle: list[Connection] = []
        self._answered_at = -math.inf
        self._pinging = threading.Lock()
        transport = self.connection().transport
        self.driver: str = transport.driver_type
        self.can_broadcast = "fanout" in transport.implements.exchange_type

    def connection(self, name: str = "triggerhub", heartbeat: int = 0) -> Connection:
        # On Redis, a consumer requeues messages that have been unacknowledged for too long. We use keys of our own,
        # because with Celery's default keys it would requeue the user's running tasks.
        keys = {f"unacked{part}_key": f"{name}.unacked{part}" for part in ("", "_index", "_mutex")}
        options = keys | {"visibility_timeout": 10, "unacked_mutex_expire": 10}
        tls = {"cert_reqs": ssl.CERT_REQUIRED, "server_hostname": urlsplit(self._url).hostname}
        return Connection(
            self._url,
            ssl=tls if self._url.startswith("amqps://") else False,
            connect_timeout=TIMEOUT_SECONDS,
            heartbeat=heartbeat,
            transport_options=DEFAULT_OPTIONS | self._options | options,
        )

    @contextmanager
    def channel(self, queue: str | None = None, *, reuse: bool = True) -> Iterator[Any]:
        """A channel that has just been checked, so that a failure to connect can be told from a failure to send."""
        connection = self._working_connection(queue)
        try:
            yield connection.default_channel
        except Exception as error:  # Each transport has errors of its own.
            discard(connection)
            self._answered_at = -math.inf
            raise error if isinstance(error, JobError) else Unreachable(error) from None
        self._answered_at = time.monotonic()
        if reuse:
            self._idle.append(connection)
        else:
            discard(connection)

    def _working_connection(self, queue: str | None) -> Connection:
        while True:
            try:
                connection, is_new = self._idle.pop(), False
            except IndexError:
                connection, is_new = self.connection(), True
            try:
                self._probe(connection.default_channel, queue)
                return connection
            except Exception as error:
                discard(connection)
                if isinstance(error, NotFound):
                    raise JobError(f"The broker has no queue '{queue}': no Celery worker has served it yet.") from None
                if is_new:
                    raise Unreachable(error) from None
                self.close()  # The other idle connections are probably broken too.

    def _probe(self, channel: Any, queue: str | None) -> None:
        if self.driver == "redis":
            self._ping(channel)
        elif self.driver == "amqp" and queue:
            # Passive, because only the user's workers know the queue's arguments. Declaring it without them would make
            # their own declaration fail.
            channel.queue_declare(queue, passive=True)
        elif self.driver == "amqp":
            channel.basic_qos(0, 0, False)

    def _ping(self, channel: Any) -> None:
        """Threads that start together share one ping, unless its answer is slow."""
        first = self._pinging.acquire(timeout=TRUSTED_SECONDS)
        try:
            if time.monotonic() - self._answered_at > TRUSTED_SECONDS:
                channel.client.ping()
                self._answered_at = time.monotonic()
        finally:
            if first:
                self._pinging.release()

    def publish(self, queue: str, body: Any, **properties: Any) -> None:
        with self.channel(queue) as channel:
            try:
                Producer(channel).publish(
                    body, routing_key=queue, serializer="json", confirm_timeout=TIMEOUT_SECONDS, **properties
                )
            except MessageNacked:
                raise JobError(f"The broker refused the task; the queue '{queue}' may be full.") from None
            except Exception as error:
                raise Unconfirmed(f"The broker did not confirm the task: {type(error).__name__}: {error}") from None

    def count(self, channel: Any, queue: str) -> tuple[int, int]:
        """Count a queue's messages and consumers. Only RabbitMQ reports consumers. Redis has no empty queues."""
        _, messages, consumers = channel.queue_declare(queue, passive=self.driver == "amqp")
        return messages, consumers

    def broadcast(self, channel: Any, method: str, arguments: dict[str, Any] | None = None, **more: Any) -> int | None:
        """Send a remote control command to all workers. Returns how many received it, which only Redis reports."""
        command = {"method": method, "arguments": arguments or {}, "destination": None, **more}
        if self.driver != "redis":
            Producer(channel, CONTROL).publish(command, serializer="json", confirm_timeout=TIMEOUT_SECONDS)
            return None
        message = {
            "body": json.dumps(command),
            "content-type": "application/json",
            "content-encoding": "utf-8",
            "headers": {},
            "properties": {"delivery_tag": str(uuid.uuid4()), "delivery_info": {"exchange": CONTROL.name}},
        }
        return int(channel.client.publish(f"{channel.keyprefix_fanout}{CONTROL.name}", json.dumps(message)))

    def close(self) -> None:
        idle, self._idle = self._idle, []
        for connection in idle:
            discard(connection)


def discard(connection: Connection) -> None:
    """Drop the connection without the closing handshake, which a broken broker would never answer."""
    with suppress(Exception):
        connection.collect()


def broker_at(url: str, options: dict[str, Any]) -> Broker:
    with _making:  # Threads that miss the cache together would each get a broker, and with it a listener.
        return _broker_at(url, canonical(options))


@lru_cache(maxsize=256)
def _broker_at(url: str, options: str) -> Broker:
    return Broker(url, json.loads(options))
