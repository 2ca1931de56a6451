"""Every URL of the site, from its URL configuration, with a real row wherever a path names one."""

import json
import re
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver
from django.utils.regex_helper import normalize
from django_celery_beat.models import IntervalSchedule, PeriodicTask

from triggerhub.actions import backfilling, maintenance
from triggerhub.config import tokens
from triggerhub.models import AuditEntry, Calendar, Decision, Pool, Secret, Source, Token, TriggerKey
from triggerhub.models.maintenance import UNTIL_RELEASED
from triggerhub.values.roles import COMMAND_LINE

NAMESPACE = "vault"
MARK = "hush"  # In the name of everything there, so that a leak shows.
WRITE = re.compile(r'(INSERT INTO|UPDATE|DELETE FROM) "?(?!django_session|triggerhub_definitionsversion)[a-z]')
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")


class Stop(NamedTuple):
    method: str
    route: str
    """With * in place of each parameter."""
    path: str


def furnish(hub):
    """A row of each kind, by the word that URLs use for it."""
    hub.apply(
        {
            "namespace": NAMESPACE,
            "secrets": {MARK: {"value": "x"}},
            "sources": {MARK: {"path": "missing.csv"}},
            "calendars": {MARK: {"holidays": "US"}},
            "pools": {MARK: {"size": 1}},
            "jobs": {MARK: {"kind": "command", "command": ["true"], "source": MARK}},
            "triggers": {MARK: {"type": "cron", "cron": "@daily", "job": MARK}},
        }
    )
    address = f"{NAMESPACE}:{MARK}"
    hub.fire(address)
    execution, days = hub.end(status="failed"), backfilling.BackfillRequest(start="2027-01-01", end="2027-01-03")
    failed_check = {"samples": [{"id": 1}], "failed_rows": 1, "passed": False}
    execution.details["validation"] = {"results": [failed_check]}
    execution.save()
    tokens.create(COMMAND_LINE, token := Token(name=MARK, role="viewer", namespace=NAMESPACE))
    hourly = IntervalSchedule.objects.create(every=1, period="hours")
    return {
        "trigger": hub.trigger(address),
        "job": hub.job(address),
        "source": Source.objects.get(),
        "calendar": Calendar.objects.get(),
        "pool": Pool.objects.get(),
        "triggerkey": TriggerKey.objects.create(
            id="0" * 32, trigger=hub.trigger(address), cooldown_until=UNTIL_RELEASED
        ),
        "secret": Secret.objects.get(),
        "execution": execution,
        "decision": Decision.objects.first(),
        "backfill": backfilling.start(COMMAND_LINE, hub.trigger(address), days),
        "auditentry": AuditEntry.objects.filter(namespace=NAMESPACE).first(),
        "token": token,
        "user": User.objects.create(username=MARK),
        "periodictask": PeriodicTask.objects.create(name=MARK, task="triggerhub.tidy", interval=hourly),
        "maintenance": maintenance.hold(COMMAND_LINE, maintenance.Hold(namespace=NAMESPACE, reason=MARK)),
    }


def _views(patterns, prefix=""):
    for pattern in patterns:
        regex = prefix + pattern.pattern.regex.pattern.removeprefix("^")
        if isinstance(pattern, URLResolver):
            yield from _views(pattern.url_patterns, regex)
        else:
            yield regex, pattern.callback


def stops(rows):
    for regex, view in _views(get_resolver().url_patterns):
        template, names = normalize(regex)[0]
        route = "/" + template % dict.fromkeys(names, "*")
        nouns = [word.removesuffix("s") for word in route.split("/") if word.removesuffix("s") in rows]
        values = {"app_label": "triggerhub", "path": "unknown", "number": 1} | {
            noun: row.pk for noun, row in rows.items()
        }
        path = "/" + template % {name: values[name] if name in values else rows[nouns[0]].pk for name in names}
        for method in METHODS:
            if method in ("GET", "POST") or hasattr(getattr(view, "view_class", None), method.lower()):
                yield Stop(method, route, path)


def visit(client, stop, body):
    """The response, and whether anything was written. All of it is undone."""
    with transaction.atomic(), CaptureQueriesContext(connection) as captured:
        if stop.method == "GET":
            response = client.get(stop.path)
        elif stop.path.startswith("/api/"):
            response = client.generic(stop.method, stop.path, json.dumps(body), "application/json")
        else:
            response = client.post(stop.path, body)
        response.body = response.getvalue().decode()
        transaction.set_rollback(True)
    return response, any(WRITE.search(query["sql"]) for query in captured)
