"""What the hub is asked to do. Each job marks its own start and end, in a pipe that the hub knows nothing of."""

from typing import NamedTuple

MARK = """
keys=$TRIGGERHUB_ARG_KEY
[ $JOB != batched ] || keys=$(echo "$keys" | tr -d '[]",')
mark() { for key in $keys; do echo "$JOB $key $TRIGGERHUB_EXECUTION_ID $TRIGGERHUB_ATTEMPT $1"; done > marks; }
mark start
"""
JOBS = {
    "quick": {},
    "slow": {"shell": "sleep 2"},
    "idempotent": {"shell": "sleep 2", "idempotent": True},
    "flaky": {"shell": "[ $TRIGGERHUB_ATTEMPT = 1 ] && mark fail && exit 1", "retry": {"attempts": 3, "delay": 0.2}},
    "delayed": {},
    "pooled": {"shell": "sleep 0.5", "pool": "pool"},
    "pooled-too": {"shell": "sleep 0.5", "pool": "pool"},
    "keyed": {},
    "batched": {"parameters": {"key": {"type": "array"}}},
    "joined": {},
    "upstream": {},
    "downstream": {},
    "file": {},
    "row": {},
    "every-slot": {},
    "latest-slot": {},
}
SHARES = {"quick": 42, "slow": 3, "idempotent": 2, "flaky": 10, "delayed": 7, "joined": 10, "upstream": 10}
SHARES |= {"file": 8, "row": 8}
SHARES |= {"pooled": 4, "pooled-too": 4, "keyed": 6, "batched": 6}
POOL_SIZE = 2
SCHEDULES = ("every-slot", "latest-slot")
HALVES = ("joined.left", "joined.right")
TOKEN = "the-token-of-the-senders"


class Event(NamedTuple):
    trigger: str
    key: str


def manifest(table_url):
    watching = {"every": "1s", "existing": "run"}
    webhook = {"type": "webhook", "auth": {"scheme": "token", "secret": "token"}, "map": {"key": "$.key"}}
    unpaced, slot = {"cooldown_seconds": 0}, {"map": {"key": "$.scheduled_time"}}
    triggers = dict.fromkeys(SHARES, webhook | unpaced) | {
        "delayed": webhook | unpaced | {"delay": "1s"},
        "keyed": webhook | {"per": ["key"], "debounce": "500ms", "cooldown_seconds": 1},
        "batched": webhook | unpaced | {"batch": {"size": 4, "wait": "1s", "collect": ["key"]}},
        "joined": {"type": "composite", "mode": "and", "key": ["key"], **unpaced}
        | {"triggers": {"left": webhook, "right": webhook}},
        "downstream": {"type": "upstream", "upstreams": [{"job": "upstream", "map": {"key": "$.arguments.key"}}]},
        "file": {"type": "file", "path": "inbox/*", "settle": "1s", "map": {"key": "$.name"}, **watching},
        "row": {"type": "rows", "source": "outbox", "look_back": "1s", "map": {"key": "$.name"}, **watching},
        "every-slot": {"type": "interval", "every": "1s", "catch_up": "all", **slot},
        "latest-slot": {"type": "cron", "cron": "* * * * * *", "when_busy": "allow", **slot},
    }
    return {
        "secrets": {"token": {"env": "SENDERS_TOKEN"}},
        "sources": {"outbox": {"url": table_url, "table": "outbox"}},
        "pools": {"pool": {"size": POOL_SIZE}},
        "jobs": {name: _job(name, **settings) for name, settings in JOBS.items()},
        "triggers": {name: trigger | {"job": name} for name, trigger in triggers.items()},
    }


def _job(name, shell="", **settings):
    script = f"{MARK}{shell}\nmark done"
    return {
        "kind": "command",
        "shell": script,
        "env": {"JOB": name},
        "parameters": {"key": {"type": "string"}},
    } | settings


def draw_events(count, random):
    """The halves of a join end up far apart, in either order."""
    events = []
    while len(events) < count:
        (name,) = random.choices(list(SHARES), list(SHARES.values()))
        key = f"k{len(events)}"
        events += [Event(trigger, key) for trigger in (HALVES if name == "joined" else [name])]
    return random.sample(events, count)
