"""The connections that all `http` jobs of this process share, on an event loop of their own."""

import asyncio
import atexit
import os
import ssl
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from functools import cache, lru_cache
from typing import Any
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

import certifi
import uvloop
from aiohttp import ClientSession, ClientTimeout, DummyCookieJar, TCPConnector

# Shorter than servers' keep-alive (2 seconds in gunicorn), because a POST that fails on a closing connection cannot be
# retried.
IDLE_SECONDS = 1.5

_starting = threading.Lock()


def start[R](coroutine: Coroutine[Any, Any, R]) -> Future[R]:
    with _starting:
        loop = _loop()
    return asyncio.run_coroutine_threadsafe(coroutine, loop)


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = uvloop.new_event_loop()
    threading.Thread(target=loop.run_forever, name="http jobs", daemon=True).start()
    return loop


@cache
def session() -> ClientSession:
    """The shared session; use it only on the event loop. It keeps no cookies. Worker threads limit its connections."""
    connector = TCPConnector(limit=0, keepalive_timeout=IDLE_SECONDS, ssl=_certificates())
    shared = ClientSession(
        connector=connector,
        cookie_jar=DummyCookieJar(),
        timeout=ClientTimeout(),
        skip_auto_headers=["Content-Type"],
        max_field_size=65536,
    )
    atexit.register(lambda: start(shared.close()).result(5))
    return shared


def _certificates() -> ssl.SSLContext:
    context = ssl.create_default_context()  # The system's, or those that the two variables name.
    if not os.environ.keys() & {"SSL_CERT_FILE", "SSL_CERT_DIR"}:
        context.load_verify_locations(certifi.where())  # Small containers have none of their own.
    return context


@lru_cache(maxsize=1024)
def proxy_for(scheme: str, host: str) -> str | None:
    proxies = getproxies_environment()
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or proxy_bypass_environment(host, proxies):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
