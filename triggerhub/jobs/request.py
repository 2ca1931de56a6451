"""One HTTP request that can be stopped, ends on time, and stays on its host."""

import asyncio
import errno
import os
import ssl
import time
from datetime import timedelta
from functools import cache
from typing import Any, NamedTuple

import httpx

from triggerhub.jobs.free_files import is_out_of_files, once_files_are_free
from triggerhub.jobs.run import Context, JobError
from triggerhub.values.data import load_json

LONGEST_REQUEST = timedelta(minutes=5)
MAX_REPLY_BYTES = 4 * 1024 * 1024
MAX_REDIRECTS = 5


class Reply(NamedTuple):
    status: int
    body: bytes

    def json(self) -> Any:
        if len(self.body) > MAX_REPLY_BYTES:
            raise JobError(f"The reply is larger than {MAX_REPLY_BYTES >> 20} MiB.")
        try:
            return load_json(self.body)
        except ValueError as error:
            raise JobError(f"The reply is {error}.") from None


class Unreachable(JobError):
    pass


def send(context: Context, method: str, url: str, headers: dict[str, str], json: Any = None, *, secret: bool) -> Reply:
    """Where a `secret` URL redirects to is not told: that is usually the same secret, spelled differently."""

    # httpx times each read on its own; only a cancelled task ends a server that drips its answer.
    async def supervised() -> Reply:
        exchange = asyncio.ensure_future(_exchange(method, url, headers, json, secret))
        limit = time.monotonic() + (context.timeout or LONGEST_REQUEST).total_seconds()
        while not (await asyncio.wait([exchange], timeout=0.05))[0]:
            context.check()
            if time.monotonic() > limit:
                raise Unreachable("Timed out: no reply within 5 minutes.")
        return exchange.result()

    def run() -> Reply:
        with asyncio.Runner() as runner:
            try:
                return runner.run(supervised())
            except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
                cause = _root_cause(error)
                if is_out_of_files(cause) and _never_sent(error, method, url):
                    raise OSError(errno.EMFILE, os.strerror(errno.EMFILE)) from None
                raise Unreachable(f"{method} {url} failed: {type(cause).__name__}: {cause}") from None

    try:
        return once_files_are_free(run)
    except OSError as error:
        raise Unreachable(f"{method} {url} failed: {error.strerror}.") from None


def _never_sent(error: Exception, method: str, url: str) -> bool:
    """It could not connect, and not merely to where it was redirected."""
    return isinstance(error, httpx.ConnectError) and error.request.method == method and error.request.url == url


async def _exchange(method: str, url: str, headers: dict[str, str], json: Any, secret: bool) -> Reply:
    async with httpx.AsyncClient(verify=_certificates(), timeout=None) as client:
        encoded = [(name.encode(), value.strip().encode()) for name, value in headers.items()]
        request = client.build_request(method, url, headers=encoded, json=json)
        for _ in range(MAX_REDIRECTS):
            response = await client.send(request, stream=True)
            if response.next_request is None:
                return Reply(response.status_code, await _read(response))
            await response.aclose()
            request = response.next_request
            if request.method != method and response.status_code != 303:  # 303 says that the request has been handled.
                place = "another URL" if secret else request.url.path
                raise JobError(f"The {method} was redirected ({response.status_code}) to {place}; use that URL.")
            if not same_origin(url, str(request.url)):
                host = "" if secret else f", {request.url.netloc.decode()}"
                raise JobError(f"The URL redirects to another host{host}; that is not followed.")
    raise JobError(f"The URL redirects more than {MAX_REDIRECTS} times.")


async def _read(response: httpx.Response) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            break
    return bytes(body)


def same_origin(one: str, other: str) -> bool:
    return len({(url.scheme, url.host, url.port) for url in map(httpx.URL, (one, other))}) == 1


def _root_cause(error: BaseException) -> BaseException:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()
