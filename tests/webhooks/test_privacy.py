"""A field that no trigger maps, and the credentials that came with it, are found nowhere afterwards."""

import json
import socket

import httpx
import psycopg

from tests.support.servers import LOOPBACK, PATIENCE, wait_for
from tests.webhooks.conftest import WORD

MAPPED, UNMAPPED = "kept-7f3a91c2", "private-5be80d64"
MANIFEST = {
    "jobs": {"work": {"kind": "command", "shell": "env", "parameters": {"word": {"default": "none"}}}},
    "triggers": {
        "hook": {"type": "webhook", "job": "work", "cooldown_seconds": 0, "map": WORD, "when": "!$.skip"},
        "held": {"type": "webhook", "job": "work", "delay": "1d", "map": WORD, "payload": {"max_bytes": 200}},
    },
}


def deliver(hub, tokens):
    """Accepted, held, filtered and refused in each way. Gives what the hub answered."""

    def post(trigger, token=None, path=None, id=None, **request):
        headers = {"X-Trigger-Token": token or tokens[trigger], "X-Other": UNMAPPED} | (
            {"X-Event-Id": id} if id else {}
        )
        path = f"/{trigger}?other={UNMAPPED}" if path is None else path
        headers |= request.pop("headers", {})
        return httpx.post(f"{hub.url}/api/v1/triggers/webhook{path}", headers=headers, **LOOPBACK, **request)

    body = {"word": MAPPED, "type": UNMAPPED, UNMAPPED: [UNMAPPED]}
    responses = [
        post("hook", json=body, id="first"),
        post("hook", data={"word": MAPPED, "other": UNMAPPED}),
        post("hook", path="", json={"trigger_id": "hook", "payload": body}),
        post("held", json=body),
        post("hook", json=body, id="first"),
        post("hook", json=body | {"skip": UNMAPPED}),
        post("hook", content=json.dumps(body)[:-1]),
        post("hook", UNMAPPED, json=body),
        post("hook", json=body | {"more": UNMAPPED}, id="first"),
        post("held", json=[body] * 9),
        post("hook", content=UNMAPPED, headers={"Content-Type": f"text/{UNMAPPED}"}),
        post("hook", json={"word": body}),
    ]
    assert [response.status_code for response in responses] == [*[202] * 4, 200, 200, 400, 401, 409, 413, 415, 422]
    return "".join(response.text for response in responses).encode()


def contents(paths):
    return b"".join(path.read_bytes() for path in paths if path.is_file())


def test_an_unmapped_field_appears_nowhere(live, request):
    tokens = live.apply(MANIFEST)["tokens"]
    live.env["TRIGGERHUB_LOG_LEVEL"] = "debug"
    if live.separate:
        monitor = socket.create_connection(("127.0.0.1", request.getfixturevalue("redis").port), timeout=PATIENCE)
        monitor.sendall(b"MONITOR\r\n")
    live.start()
    places = {"answers": deliver(live, tokens)}
    wait_for(lambda: len(live.executions(status="success")) == 3)
    wait_for(lambda: live.api.get("ledger?trigger=hook").json()["counters"].get("unauthorized"))
    for page in "trace", "log":
        places[page] = b"".join(live.api.get(f"executions/{row['id']}/{page}").content for row in live.executions())
    places["ledger"] = live.api.get("ledger").content + live.api.get("triggers/monitoring/hook").content
    if live.separate:
        postgres = request.getfixturevalue("postgres")
        with psycopg.connect(live.env["TRIGGERHUB_DATABASE_URL"], autocommit=True) as database:
            database.execute("CHECKPOINT")
            (oid,) = database.execute("SELECT oid FROM pg_database WHERE datname = current_database()").fetchone()
        data = postgres.folder / "data"
        places["database"] = contents([*data.glob(f"base/{oid}/*"), *data.glob("pg_wal/*"), postgres.folder / "log"])
        with monitor, monitor.makefile("rb") as commands:
            monitor.sendall(b"QUIT\r\n")
            places["broker"] = commands.read()
        assert b'"LPUSH"' in places["broker"]
    else:
        places["database"] = contents((live.folder / "home").rglob("*"))
    live.command("archive", "--before", "now", "--out", "archive.sqlite3", "--apply")
    live.stop()
    places["archive"] = contents([live.folder / "archive.sqlite3"])
    places["logs"] = contents(process.log for process in live.processes)
    places["files"] = contents(live.folder.rglob("*"))

    def holding(text):
        return {place for place, content in places.items() if text.encode() in content}

    assert holding(MAPPED) >= {"database", "trace", "log", "ledger", "archive"}  # So the search can find things.
    assert [holding(text) for text in (UNMAPPED, *tokens.values())] == [set()] * 3
