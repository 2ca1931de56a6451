"""Work that costs next to nothing, and a web service that does it."""

import json
import os
import time


def mark(n):
    with open(os.environ["MARKS"], "a") as marks:  # noqa: PTH123
        marks.write(f"{n} {time.time()}\n")


async def application(scope, protocol):
    """For Granian's RSGI interface."""
    mark(json.loads(await protocol())["n"])
    protocol.response_str(200, [("content-type", "application/json")], "{}")
