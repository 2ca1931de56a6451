"""A light HTTP client for loopback, so that little of the machine goes into making the load."""

import asyncio
import re
import time
from collections import Counter
from typing import NamedTuple

MOST_SECONDS = 300


class Sent(NamedTuple):
    times: dict[int, float]
    """When each request left, by its number."""
    statuses: Counter
    seconds: float


def post(path, body, **headers):
    lines = {"Host": "127.0.0.1", "Content-Type": "application/json", "Content-Length": len(body), **headers}
    head = [f"POST {path} HTTP/1.1", *(f"{name}: {value}" for name, value in lines.items())]
    return "\r\n".join([*head, "", ""]).encode() + body


def send(port, requests, connections=32, rate=None):
    """`requests` maps numbers to bytes. Each goes when a connection is free, or with a rate, when its time has come."""
    return asyncio.run(asyncio.wait_for(_send(port, requests, connections, rate), MOST_SECONDS))


async def _send(port, requests, connections, rate):
    times, statuses, pending, start = {}, Counter(), enumerate(requests.items()), time.time()

    async def converse():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for index, (number, request) in pending:
            if rate:  # One that finds no free connection is late, and that counts.
                late = time.time() - (start + index / rate)
                await asyncio.sleep(-late)
            times[number] = time.time() - (max(0, late) if rate else 0)
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            length = re.search(rb"content-length: (\d+)", head, re.IGNORECASE)
            await (reader.readexactly(int(length[1])) if length else reader.readuntil(b"0\r\n\r\n"))
            statuses[int(head[9:12])] += 1
        writer.close()

    await asyncio.gather(*(converse() for _ in range(connections)))
    return Sent(times, statuses, time.time() - start)
