"""One HTTP request that can be stopped, ends on time, and stays on its host."""

import errno
import json
import os
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote, urljoin, urlsplit

from aiohttp import ClientConnectorError, ClientError, ClientResponse
from yarl import URL

from triggerhub.jobs import connections
from triggerhub.jobs.free_files import is_out_of_files, once_files_are_free
from triggerhub.jobs.run import LONGEST_WAIT, Context, JobError
from triggerhub.values.data import load_json

LONGEST_REQUEST = timedelta(minutes=5)
MAX_REPLY_BYTES = 4 * 1024 * 1024
MAX_REDIRECTS = 5
REDIRECTS = (301, 302, 303, 307, 308)
SEE_OTHER = 303  # It says that the request has been handled.


class Reply(NamedTuple):
    status: int
    body: bytes = b""
    retry_after: float = 0
    """The seconds for which the server asks to be left alone."""

    def json(self) -> Any:
        if len(self.body) > MAX_REPLY_BYTES:
            raise JobError(f"The reply is larger than {MAX_REPLY_BYTES >> 20} MiB.")
        try:
            return load_json(self.body)
        except ValueError as error:
            raise JobError(f"The reply is {error}.") from None


class Unreachable(JobError):
    pass


class Request:
    def __init__(self, method: str, url: str, headers: dict[str, str], body: Any = None, *, secret: bool) -> None:
        """With `secret`, redirect targets are never shown, because they usually contain the same secret."""
        self._method, self._url, self._secret = method, url, secret
        self._headers = {name: value.strip() for name, value in headers.items()}
        self._body = None if body is None else json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()
        self._redirected = False
        self.handled = False
        """True once the server has carried out the request, even if fetching the result then fails."""

    def send(self, context: Context) -> Reply:
        try:
            return once_files_are_free(lambda: self._supervise(context))
        except OSError as error:
            raise Unreachable(f"{self._method} {self._url} failed: {error.strerror}.") from None

    def _supervise(self, context: Context) -> Reply:
        # A timeout per read would not stop a server that answers very slowly; cancelling the task does.
        limit = time.monotonic() + (context.timeout or LONGEST_REQUEST).total_seconds()
        exchange = connections.start(self._exchange())
        try:
            while True:
                with suppress(TimeoutError):
                    return exchange.result(0.05)
                context.check()
                if time.monotonic() > limit:
                    raise Unreachable("Timed out: no reply within 5 minutes.")
        finally:
            exchange.cancel()

    async def _exchange(self) -> Reply:
        try:
            return await self._follow_redirects()
        except JobError:
            raise
        except (ClientError, OSError, ValueError) as error:
            cause = _root_cause(error)
            if is_out_of_files(cause) and isinstance(error, ClientConnectorError) and not self._redirected:
                raise OSError(errno.EMFILE, os.strerror(errno.EMFILE)) from None
            raise Unreachable(f"{self._method} {self._url} failed: {type(cause).__name__}: {cause}") from None

    async def _follow_redirects(self) -> Reply:
        first = url = _parse(self._url)
        method, body = self._method, self._body
        for _ in range(MAX_REDIRECTS):
            async with self._ask(method, url, body) as response:
                location = response.headers.get("Location")
                if response.status not in REDIRECTS or not location:
                    return Reply(response.status, await _read(response), _retry_after(response))
            self._redirected = True
            if response.status == SEE_OTHER and method != "HEAD":
                self.handled |= method != "GET"
                method, body = "GET", None
            url = _parse(urljoin(str(url), location))
            if (response.status, method) == (301, "POST") or (response.status == 302 and method not in ("GET", "HEAD")):
                place = "another URL" if self._secret else url.path
                raise JobError(f"The {method} was redirected ({response.status}) to {place}; use that URL.")
            if _origin(url) != _origin(first):
                if self.handled:
                    return Reply(SEE_OTHER)
                host = "" if self._secret else f", {url.host_port_subcomponent}"
                raise JobError(f"The URL redirects to another host{host}; that is not followed.")
        raise JobError(f"The URL redirects more than {MAX_REDIRECTS} times.")

    def _ask(self, method: str, url: URL, body: bytes | None) -> Any:
        headers = self._headers if body is None else {"Content-Type": "application/json"} | self._headers
        if url.raw_user or url.raw_password:  # These become the header.
            headers = {name: value for name, value in headers.items() if name != "Authorization"}
        proxy = connections.proxy_for(url.scheme, url.host_port_subcomponent or "")
        return connections.session().request(
            method, url, headers=headers, data=body, proxy=proxy, allow_redirects=False
        )


@lru_cache(maxsize=1024)
def _parse(url: str) -> URL:
    """Keeps existing escapes as they are, because a signature may cover the URL as it was written."""
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("the URL must start with http:// or https:// and a host")
    path = quote(parts.path + (f"?{parts.query}" if parts.query else ""), safe="%/?[]@!$&'()*+,;=:|")
    return URL(f"{URL(f'{parts.scheme}://{parts.netloc}')}{path}", encoded=True)


async def _read(response: ClientResponse) -> bytes:
    body = bytearray()
    while len(body) <= MAX_REPLY_BYTES and (chunk := await response.content.readany()):
        body += chunk
    return bytes(body)


def _retry_after(response: ClientResponse) -> float:
    text = response.headers.get("Retry-After", "").strip()
    if not text:
        return 0
    try:
        seconds = float(text) if text.isdecimal() else (_moment(text) - datetime.now(UTC)).total_seconds()
    except ValueError, OverflowError:
        return 0
    return min(max(0, seconds), LONGEST_WAIT.total_seconds())


def _moment(text: str) -> datetime:
    moment = parsedate_to_datetime(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def same_origin(one: str, other: str) -> bool:
    try:
        return _origin(_parse(one)) == _origin(_parse(other))
    except ValueError:
        return False


def _origin(url: URL) -> tuple[object, ...]:
    return url.scheme, url.raw_host, url.port


def _root_cause(error: BaseException) -> BaseException:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error
