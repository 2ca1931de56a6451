"""Somebody's own Celery application. It knows nothing of the hub."""

import datetime
import decimal
import json
import os
import time
from pathlib import Path

from celery import Celery
from kombu.exceptions import OperationalError

app = Celery(fixups=[])
app.conf.update(json.loads(os.environ["SHOP"]))


def note(word):
    with Path("ran").open("a") as file:
        print(word, file=file)


@app.task
def price(n):
    note(n)
    return {"total": decimal.Decimal("1.10") * n, "day": datetime.date(2027, 3, 1)}


@app.task(ignore_result=True)
def unserializable(n):
    note(n)
    return object()


@app.task
def unreported(n):
    """The broker refuses the next message, which is its callback."""
    note(n)
    send = app.amqp.send_task_message

    def refuse(*_, **__):
        app.amqp.send_task_message = send
        raise OperationalError("refused")

    app.amqp.send_task_message = refuse


@app.task(bind=True, ignore_result=True)
def headers(self, n):
    return self.request.get("traceparent")


@app.task
def broken(n):
    raise ValueError(f"no order {n} at {app.conf.broker_url}")


@app.task(bind=True)
def third_time(self, n):
    note(self.request.retries)
    if self.request.retries < 2:
        raise self.retry(countdown=n)
    return self.request.retries


@app.task
def slow(n):
    """Runs until the file `go` is there."""
    note(os.getpid())
    while not Path("go").exists():
        time.sleep(0.02)
    return n
