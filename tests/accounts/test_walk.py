"""Every URL, as each role, as an admin of another namespace, and as nobody.

A new URL takes a viewer to read and an operator to post to, unless NEEDS says otherwise.
"""

import copy
import re

import pytest
from django.test import Client

from tests.accounts.walking import MARK, NAMESPACE, furnish, stops, visit
from tests.admin.pages import signed_in

NOBODY, NO_ROLE, VIEWER, OPERATOR, ADMIN, OWNER = range(6)
PEOPLE = {
    "nobody": (NOBODY, Client),
    "no role": (NO_ROLE, lambda: signed_in("")),
    "viewer": (VIEWER, lambda: signed_in("viewer", NAMESPACE)),
    "operator": (OPERATOR, lambda: signed_in("operator", NAMESPACE)),
    "admin": (ADMIN, lambda: signed_in("admin", NAMESPACE)),
    "admin of all": (OWNER, lambda: signed_in("admin")),
}
# The first match decides. None is for what no login opens.
NEEDS = {
    r".* /(healthz|readyz|(admin/)?log(in|out)/|api/)": NOBODY,
    r"GET /": NO_ROLE,  # It says that the account has none.
    r".* /(webhook|api/v1/triggers/webhook)(/\*)?": None,
    r".* /admin/(auth|django_celery_beat)/.*": OWNER,
    r".* /admin/triggerhub/(execution|decision|backfill|auditentry|triggerkey)/(add|\*/delete)/": None,
    r"POST /admin/triggerhub/(execution|decision|backfill|auditentry|token|triggerkey)/\*/change/": None,
    r".* /admin/triggerhub/maintenance/\*/delete/|POST /admin/triggerhub/maintenance/\*/change/": None,
    r"GET /(admin/triggerhub/maintenance/add|maintenance/hold)/": OPERATOR,
    r".* /admin/triggerhub/token/.*": ADMIN,
    r".* /admin/triggerhub/(job|pool|source)/(add|\*/delete)/": OWNER,
    r".* /admin/triggerhub/(trigger|secret|calendar)/(add|\*/delete)/": ADMIN,
    r"P.* /admin/triggerhub/(job|pool|source)/\*/change/|[PD].* /api/v1/(jobs|pools|sources)(/\*)?": OWNER,
    r"P.* /admin/triggerhub/(trigger|secret|calendar)/\*/change/": ADMIN,
    r"[PD].* /api/v1/(triggers|secrets|calendars)(/\*)?": ADMIN,
    r".*/rotate-token/?|.* /jobs/\*/add-trigger/": ADMIN,
    r"POST /api/v1/apply": ADMIN,
    r"POST /api/v1/commands": VIEWER,  # Each command checks its own role.
    r"GET /\w+/\*/(fire|backfill|run|resolve)/": OPERATOR,
    r"POST /(admin/password_change/|api/v1/schedules/preview|api/v1/triggers/\*/backtest)": VIEWER,
    r"GET .*": VIEWER,
    r".*": OPERATOR,
}
STRICT = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; object-src 'none'"
INLINE = re.compile(r"<style|<script(?![^>]*( src=|application/json))|<[^>]* (style|on\w+)=")


def needed(stop):
    return next(rank for pattern, rank in NEEDS.items() if re.fullmatch(pattern, f"{stop.method} {stop.route}"))


def body_for(stop, rows):
    """One that would be accepted, so that only the role can be the reason for a refusal."""
    named = {"namespace": NAMESPACE} | ({} if "*" in stop.route else {"name": "new"})
    bodies = {
        r"/admin/triggerhub/trigger/": {"action": "pause", "_selected_action": rows["trigger"].pk},
        r"/admin/triggerhub/job/": {"action": "run_with_its_defaults", "_selected_action": rows["job"].pk},
        r"/admin/triggerhub/execution/": {"action": "redrive", "_selected_action": rows["execution"].pk},
        r"/admin/triggerhub/backfill/": {"action": "cancel", "_selected_action": rows["backfill"].pk},
        r"/admin/triggerhub/token/": {"action": "revoke", "_selected_action": rows["token"].pk},
        r"/admin/triggerhub/triggerkey/": {"action": "reset_cooldown", "_selected_action": rows["triggerkey"].pk},
        r"/controls/triggers/": {"action": "pause", "id": rows["trigger"].pk},
        r"/controls/executions/": {"action": "redrive", "id": rows["execution"].pk},
        r"/admin/.*/delete/": {"post": "yes"},
        r"/admin/triggerhub/token/add/": named | {"role": "admin"},
        r".*/triggers?(/\*|/add/|/\*/change/)?": named | {"type": "manual", "job": str(rows["job"])},
        r".*/jobs?(/\*|/add/|/\*/change/)?": named | {"kind": "command", "shell": "false"},
        r".*/sources?(/\*|/add/|/\*/change/)?": named | {"path": "other.csv"},
        r".*/secrets?(/\*|/add/|/\*/change/)?": named | {"value": "other"},
        r".*/calendars?(/\*|/add/|/\*/change/)?": named | {"holidays": "GB"},
        r".*/pools?(/\*|/add/|/\*/change/)?": named | {"size": 2},
        r"/admin/triggerhub/maintenance/": {"action": "release", "_selected_action": rows["maintenance"].pk},
        r".*/maintenance(/hold/)?": {"namespace": NAMESPACE, "reason": "Why"},
        r".*/maintenance/release/?": {"namespace": NAMESPACE},
        r"/rerun/": {"id": rows["execution"].pk, "downstream": "true"},
        r".*/backfill/?": {"start": "2027-02-01", "end": "2027-02-02"},
        r"/api/v1/executions/redrive": {"ids": [str(rows["execution"].pk)]},
        r"/api/v1/apply": {"files": {"m": {"namespace": NAMESPACE, "secrets": {"new": {"value": "x"}}}}},
        r"/api/v1/commands": {"words": ["status"]},
        r"/api/v1/events": {"type": "a"},
        r"/executions/\*/decide/": {"action": "approve"},
    }
    return next((body for pattern, body in bodies.items() if re.fullmatch(pattern, stop.route)), {})


def refused(response):
    return response.status_code in (401, 403, 404) or "login/?next=" in response.get("Location", "")


def walk(hub, client):
    rows, cookies = furnish(hub), copy.deepcopy(client.cookies)
    for stop in stops(rows):
        client.cookies = copy.deepcopy(cookies)  # A visit to the logout drops them.
        response, wrote = visit(client, stop, body_for(stop, rows))
        assert response.status_code < 500, stop
        if "html" in response.get("Content-Type", "") and response.body:
            assert response["Content-Security-Policy"].startswith(STRICT), stop
            assert not INLINE.search(response.body), stop
        if response.status_code != 405:
            yield stop, response, wrote and stop.route != "/readyz"  # It tries a write, and takes it back.


@pytest.mark.parametrize("person", PEOPLE)
def test_each_url_takes_its_role(hub, person):
    rank, sign_in = PEOPLE[person]
    wrong, read, writes = [], {}, 0
    for stop, response, wrote in walk(hub, sign_in()):
        writes += wrote
        if stop.method == "GET":
            read[stop.route] = response.status_code
        ignored = stop.method == "POST" and response.status_code == read.get(stop.route)  # Answered like a GET.
        if needed(stop) is not None and rank >= needed(stop):
            right = (not refused(response) or stop.route == "/api/") and not (wrote and stop.method == "GET")
        else:
            right = (refused(response) or ignored or "webhook" in stop.route) and not wrote
        if not right or (rank < VIEWER and MARK in response.body):
            wrong.append(f"{stop.method} {stop.route}: {response.status_code}, wrote: {wrote}")
    assert not wrong, "\n".join(wrong)
    assert len(read) > 100
    assert (writes > 15) == (rank >= OPERATOR)


def test_an_admin_of_another_namespace_sees_and_changes_nothing(hub):
    wrong = []
    for stop, response, wrote in walk(hub, signed_in("admin", "elsewhere")):
        names_a_row = "*" in stop.route and stop.route != "/admin/*/"
        echo = stop[:2] == ("POST", "/admin/triggerhub/trigger/add/")  # The form shows what was typed into it.
        wrote = wrote and stop.route != "/api/v1/events"  # Nothing there hears it, so it is counted in their namespace.
        if wrote or (MARK in response.body and not echo) or (names_a_row and not refused(response)):
            wrong.append(f"{stop.method} {stop.route}: {response.status_code}, wrote: {wrote}")
    assert not wrong, "\n".join(wrong)
