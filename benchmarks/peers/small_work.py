"""Work that costs next to nothing, and a web service that does it."""

import json
import os
import time


def mark(n):
    with open(os.environ["MARKS"], "a") as marks:  # noqa: PTH123
        marks.write(f"{n} {time.time()}\n")


def application(environ, start_response):
    mark(json.load(environ["wsgi.input"])["n"])
    start_response("200 OK", [("Content-Type", "application/json"), ("Content-Length", "2")])
    return [b"{}"]
