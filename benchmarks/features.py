"""The other features, each at a usual size and at ten times that."""

import base64
import hmac
import json
import time

import duckdb

from benchmarks import load
from benchmarks.bench import report, timed

SECRET = base64.b64encode(b"a secret for benchmarks!").decode()


def signed(scheme, body):
    now = int(time.time())

    def sign(prefix="", key=SECRET):
        return hmac.digest(key if isinstance(key, bytes) else key.encode(), prefix.encode() + body, "sha256")

    standard = base64.b64encode(sign(f"id.{now}.", base64.b64decode(SECRET))).decode()
    return {
        "token": {"X-Trigger-Token": SECRET},
        "hmac": {"X-Signature-256": f"sha256={sign().hex()}"},
        "standard": {"webhook-id": "id", "webhook-timestamp": now, "webhook-signature": f"v1,{standard}"},
        "github": {"X-Hub-Signature-256": f"sha256={sign().hex()}"},
        "gitlab": {"X-Gitlab-Token": SECRET},
        "stripe": {"Stripe-Signature": f"t={now},v1={sign(f'{now}.').hex()}"},
        "slack": {"X-Slack-Request-Timestamp": now, "X-Slack-Signature": f"v0={sign(f'v0:{now}:').hex()}"},
        "shopify": {"X-Shopify-Hmac-Sha256": base64.b64encode(sign()).decode()},
        "grafana": {"X-Grafana-Alerting-Signature": sign().hex()},
        "dbt": {"Authorization": sign().hex()},
    }[scheme]


def signatures(bench):
    schemes = ["token", "hmac", "standard", "github", "gitlab", "stripe", "slack", "shopify", "grafana", "dbt"]
    hooks = {
        name: {"type": "webhook", "job": "job", "auth": {"scheme": name, "secret": "key"}, "map": {"n": "$.n"}}
        for name in schemes
    }
    with bench.hub("embedded") as hub:
        hub.apply({"secrets": {"key": {"value": SECRET}}, "jobs": {"job": bench.marks.job}, "triggers": hooks})
        hub.start()
        for items in (100, 1000, 10_000):
            body = json.dumps(
                {"n": 1, "items": [{"id": n, "name": "x" * 60, "tags": ["a"]} for n in range(items)]}
            ).encode()
            times = {}
            for name in schemes:
                request = load.post(f"/api/v1/triggers/webhook/{name}", body, **signed(name, body))
                sent = load.send(hub.port, dict.fromkeys(range(30), request), connections=1)
                assert sent.statuses.keys() <= {200, 202}, sent.statuses
                times[name] = sent.seconds / 30 * 1000
            slowest = max(times, key=times.get)
            report(
                f"Answering a webhook of {len(body) // 1000} kB, slowest of {len(schemes)} schemes",
                times[slowest],
                "ms",
                slowest,
            )


def history(bench, count):
    with bench.hub("embedded") as hub:
        hub.apply({"jobs": {"job": bench.marks.job}, "triggers": {"t": {"type": "event", "job": "job", "events": "e"}}})
        hub.start()
        batch = [{"type": "e"}] * 1000
        seconds = timed(lambda: [hub.api.post("events", json=batch).raise_for_status() for _ in range(count // 1000)])
        report(f"POST /events, {count:,} in batches of 1,000", seconds, "s")
        bench.marks.wait(count)
        hub.stop()
        for arguments in (
            "verify",
            "history --csv",
            "backtest t --set delay=1m",
            "backup b.db",
            "archive --before now --out a.db --apply",
        ):
            seconds = timed(lambda arguments=arguments: hub.command(*arguments.split()))
            report(f"{arguments.split()[0]} with {count:,} executions", seconds, "s")


def validation(bench):
    checks = [{"not_null": "id"}, {"unique": "id"}, {"range": {"column": "total", "min": 0}}]
    with bench.hub("embedded") as hub:
        hub.start()
        for rows, format in ((rows, format) for format in ("parquet", "csv") for rows in (100_000, 1_000_000)):
            table = f"SELECT i AS id, hash(i) % 9999 / 100 AS total, 'kind ' || i % 7 AS kind FROM range({rows}) t(i)"
            duckdb.sql(f"COPY ({table}) TO '{hub.folder}/orders.{format}'")
            source, job = (
                {"path": f"orders.{format}", "settle": 0},
                {"kind": "validation", "source": "orders", "checks": checks},
            )
            hub.apply({"sources": {"orders": source}, "jobs": {"validate": job}})
            runs = [hub.ended(hub.api.post("jobs/validate/run").json()["execution_id"]) for _ in range(2)]
            assert runs[-1]["status"] == "success"
            report(f"Validation of {rows:,} rows of {format}", runs[-1]["duration_ms"] / 1000, "s")


def measure(bench):
    signatures(bench)
    for count in (1000, 10_000):
        history(bench, count)
    validation(bench)
