"""What the hub says happened, read with plain SQL."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime
from typing import NamedTuple

import psycopg


def query(hub, sql):
    url = hub.env.get("TRIGGERHUB_DATABASE_URL")
    file = hub.folder / "home" / "triggerhub.sqlite3"
    with closing(psycopg.connect(url, autocommit=True) if url else sqlite3.connect(file, timeout=30)) as connection:
        return connection.execute(sql).fetchall()


class Loss(NamedTuple):
    """An attempt that the hub called uncertain, even if a late result or another attempt has settled it since."""

    pid: int
    noticed_at: float


class Record(NamedTuple):
    job: str
    key: str
    status: str
    losses: list[Loss]
    cut: bool = False
    """A dead letter that says that its worker shut down."""


def records(hub):
    columns = "job_name, CAST(arguments AS text), status, CAST(steps AS text), dead_letter"
    return [
        Record(job, key, status, _losses(steps), bool(dead_letter) and "shut down" in steps)
        for job, arguments, status, steps, dead_letter in query(hub, f"SELECT {columns} FROM triggerhub_execution")
        for key in _keys(json.loads(arguments)["key"])
    ]


def _keys(key):
    """A batch has several."""
    return key if isinstance(key, list) else [key]


def _losses(steps):
    return [
        Loss(int(step["worker"].rpartition(":")[2]), datetime.fromisoformat(step["finished_at"]).timestamp())
        for step in json.loads(steps)
        if step["status"] == "uncertain"
    ]


def unfinished(hub):
    ((count,),) = query(
        hub,
        "SELECT (SELECT count(*) FROM triggerhub_execution WHERE status IN ('queued', 'running', 'waiting'))"
        " + (SELECT count(*) FROM triggerhub_decision WHERE status = 'held')",
    )
    return count
