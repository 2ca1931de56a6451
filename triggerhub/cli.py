"""The `triggerhub` command, which is also manage.py. Its help is here so that it needs no Django."""

import gc
import os
import sys
lazy from importlib.metadata import version

lazy import django
lazy from django.core.exceptions import ImproperlyConfigured
lazy from django.core.management import execute_from_command_line

lazy from triggerhub.values.first_process import go_on_in_child

HELP = """\
usage: triggerhub COMMAND [options]

TriggerHub decides when work runs, runs it, and can always say why it did or did not.

Run the hub
  serve      everything at once, with no other server
  web        the dashboard, the API and webhooks     (these three share
  worker     jobs and checks                          PostgreSQL and Redis)
  beat       the clock

Configure
  init       write a starter manifest
  apply      load a manifest, showing what changes
  export     write what is stored as a manifest
  inspect    describe a manifest, trace or archive
  schema     print the JSON Schema of manifests
  import     a crontab, another project's celery-beat tasks, or consumed event ids
  token      create, list and revoke API tokens; rotate a webhook's

Operate
  status     the state of every trigger
  why        what one trigger waits for, or what stopped it
  fire       fire a trigger by hand
  run        run one schedule in the foreground
  backfill   run a schedule's slots over a past range
  approvals  list what waits for a decision; approve or reject it
  backtest   replay a trigger's history through edited settings

Keep
  ledger     list decisions
  history    list executions, also as CSV
  archive    move finished history to a file
  verify     check that every accepted event is accounted for
  backup     copy the database to a file
  restore    load a backup into an empty database
  keys       rotate the key that encrypts secrets

`triggerhub COMMAND --help` describes each. Django's own commands work too: createsuperuser, changepassword, check.
"""


def main() -> None:
    if sys.argv[1:] in ([], ["-h"], ["--help"], ["help"]):
        print(HELP, end="")
        return
    if sys.argv[1:] == ["--version"]:
        print(version("triggerhub"))
        return
    if os.getpid() == 1:
        go_on_in_child()
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]  # Manifests and CSV are UTF-8 in any locale.
    os.environ["DJANGO_SETTINGS_MODULE"] = "triggerhub.settings"
    gc.disable()  # Loading makes no garbage, and collecting meanwhile costs a tenth of the start-up.
    try:
        django.setup()
    except (ImproperlyConfigured, ValueError) as error:
        sys.exit(f"error: {error}")
    gc.freeze()
    gc.set_threshold(20_000)  # A batch's objects are gone before a collection would look at them.
    gc.enable()
    execute_from_command_line(sys.argv)
