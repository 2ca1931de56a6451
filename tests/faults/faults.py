"""What goes wrong. Each fault takes the cluster and the seeded random numbers."""

import signal
import time
from contextlib import contextmanager, suppress
from functools import partial

import psutil
import psycopg
import redis

from tests.faults.cluster import freeze
from tests.faults.records import query
from tests.support.servers import wait_for


def end(role, number, cluster, random):
    cluster.victim(role, random).end(number)


def cut_short(role, cluster, random):
    cluster.victim(role, random).cut_short()


def freeze_role(role, durations, cluster, random):
    cluster.victim(role, random).freeze(random.choice(durations))


def hold_for_maintenance(cluster, random):
    """It fails if another fault has the database, and ends by itself."""
    cluster.hub.command("maintenance", "hold", "A drill", "--until", f"{random.randint(1, 4)}s", check=False)


def restart_redis(cluster, random):
    cluster.redis.stop()
    time.sleep(random.uniform(0, 1))
    cluster.redis.start()


def tell_redis(cluster, *command):
    cluster.redis.process.send_signal(signal.SIGCONT)
    with redis.Redis(host="127.0.0.1", port=cluster.redis.port) as client:
        client.execute_command(*command)


def flush_redis(cluster, random):
    tell_redis(cluster, "FLUSHALL")


def freeze_redis(cluster, random):
    freeze(cluster.redis.process, random.uniform(2, 8))


def crash_postgres(cluster, random):
    cluster.postgres.stop()
    time.sleep(random.uniform(0, 1))
    cluster.postgres.start()


@contextmanager
def read_only(hub):
    """As during a failover. It also holds for the connections that are open."""
    with psycopg.connect(hub.env["TRIGGERHUB_DATABASE_URL"], autocommit=True) as connection:
        connection.execute("SET default_transaction_read_only = off")
        connection.execute("ALTER SYSTEM SET default_transaction_read_only = on")
        connection.execute("SELECT pg_reload_conf()")
        wait_for(lambda: query(hub, "SHOW default_transaction_read_only") == [("on",)])
        try:
            yield
        finally:
            connection.execute("ALTER SYSTEM RESET default_transaction_read_only")
            connection.execute("SELECT pg_reload_conf()")


def make_read_only(cluster, random):
    with read_only(cluster.hub):
        time.sleep(random.uniform(1, 4))


def cut_connections(cluster, random):
    query(cluster.hub, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name ^@ 'triggerhub'")
    tell_redis(cluster, "CLIENT", "KILL", "TYPE", "normal")


@contextmanager
def full_disk(pid, room=0):
    """The process can write to no file beyond its first `room` bytes."""
    process = psutil.Process(pid)
    before = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (room, before[1]))
    try:
        yield
    finally:
        with suppress(psutil.NoSuchProcess):
            process.rlimit(psutil.RLIMIT_FSIZE, before)


def fill_disk(cluster, random):
    """Room for a little more, so that a write is torn in the middle."""
    log = cluster.hub.folder / "home" / "triggerhub.sqlite3-wal"
    with full_disk(cluster.victim("serve", random).process.pid, random.choice([0, log.stat().st_size // 2 + 100])):
        time.sleep(random.uniform(0.5, 2.5))


SEPARATE = {
    **{f"kill {role}": partial(end, role, signal.SIGKILL) for role in ("web", "worker", "beat")},
    "freeze web": partial(freeze_role, "web", [2, 7]),
    "freeze worker": partial(freeze_role, "worker", [4, 20]),  # The second outlasts its leases.
    "freeze beat": partial(freeze_role, "beat", [2, 7]),
    "stop worker": partial(end, "worker", signal.SIGTERM),
    "stop worker at once": partial(cut_short, "worker"),
    "restart Redis": restart_redis,
    "flush Redis": flush_redis,
    "freeze Redis": freeze_redis,
    "crash PostgreSQL": crash_postgres,
    "read-only PostgreSQL": make_read_only,
    "maintenance": hold_for_maintenance,
    "cut connections": cut_connections,
}
EMBEDDED = {
    "kill serve": partial(end, "serve", signal.SIGKILL),
    "freeze serve": partial(freeze_role, "serve", [1, 4]),
    "stop serve at once": partial(cut_short, "serve"),
    "maintenance": hold_for_maintenance,
    "fill disk": fill_disk,
}


def draw_faults(kinds, count, random):
    """Every kind once, in a new order each round."""
    rounds = (random.sample(list(kinds), len(kinds)) for _ in range(count))
    return [name for names in rounds for name in names][:count]
