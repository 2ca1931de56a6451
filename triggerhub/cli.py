"""The `triggerhub` command, which is also manage.py. Its help is here so that it needs no Django."""

import gc
import os
import sys
lazy from importlib.metadata import version
lazy from tempfile import TemporaryDirectory

lazy import django
lazy from django.core.exceptions import ImproperlyConfigured
lazy from django.core.management import execute_from_command_line

from triggerhub.values.errors import HubError
lazy from triggerhub.remote import RemoteCommand
lazy from triggerhub.runtime.first_process import continue_in_child

SERVING = {"serve", "web", "worker", "beat"}
WITHOUT_HUB = {"init", "inspect", "schema", "validate", "import", "completion", "help"}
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
  validate   check manifests, with no hub
  apply      load manifests, showing what changes
  export     write what is stored as a manifest
  inspect    describe a manifest, trace or archive
  schema     print the JSON Schema of manifests
  import     a crontab, another project's celery-beat tasks, or consumed event ids
  token      create, list and revoke API tokens; rotate a webhook's
  completion print a script for bash, zsh or fish

Operate
  status     the state of every trigger
  why        what one trigger waits for, or what stopped it
  grid       which days a pipeline has completed
  fire       fire a trigger by hand
  emit       publish an event
  pause      pause a trigger
  resume     resume a trigger
  logs       print or follow an execution's log
  stop       stop an execution
  redrive    run finished executions again
  run        run one schedule in the foreground
  backfill   run a schedule's slots over a past range
  approvals  list what waits for a decision
  approve    approve one of those
  reject     reject one of those
  cooldowns  list a trigger's keys; reset one or all
  pools      who holds each pool, and who waits
  maintenance  hold a namespace or the hub; release it
  backtest   replay a trigger's history through edited settings

Keep
  ledger     list decisions
  history    list executions, also as CSV
  archive    move finished history to a file
  verify     check that every accepted event is accounted for
  backup     copy the database to a file
  restore    load a backup into an empty database
  keys       rotate the key that encrypts secrets

With TRIGGERHUB_REMOTE (or --remote URL) and TRIGGERHUB_TOKEN, commands work on a hub elsewhere.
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
        continue_in_child()
    # Manifests and CSV are UTF-8 in any locale.
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    try:
        _dispatch(*_without_remote(sys.argv[1:]))
    except HubError as error:
        sys.exit(f"error: {error}")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        sys.exit(130)


def _without_remote(words: list[str]) -> tuple[list[str], str | None]:
    """The other words, and the value of --remote."""
    for index, word in enumerate(words):
        option, equals, value = word.partition("=")
        if option == "--remote":
            url, *rest = [value, *words[index + 1 :]] if equals else words[index + 1 :] or [""]
            if not url or not words[:index] + rest:  # An unset variable must not lead to a local hub.
                raise HubError("--remote needs the hub's address and a command.")
            return words[:index] + rest, url
    return words, None


def _dispatch(words: list[str], remote: str | None) -> None:
    if remote:
        os.environ["TRIGGERHUB_REMOTE"] = remote
    url, token = (os.environ.get(f"TRIGGERHUB_{name}", "").strip() for name in ("REMOTE", "TOKEN"))
    if words[0] == "validate":
        with TemporaryDirectory() as home:
            os.environ.update(TRIGGERHUB_HOME=home, TRIGGERHUB_DATABASE_URL="", TRIGGERHUB_BROKER_URL="")
            _run_here(words)
    elif words[0] in SERVING and not remote:
        os.environ.pop("TRIGGERHUB_REMOTE", None)
        _run_here(words)
    elif words[0] in WITHOUT_HUB or {"-h", "--help"} & set(words) or not (url or token):
        _run_here(words)
    elif url:
        sys.exit(RemoteCommand(url, token, words).run())
    else:
        raise HubError("TRIGGERHUB_TOKEN is set, but no remote. Set TRIGGERHUB_REMOTE to the hub's address.")


def _run_here(words: list[str]) -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "triggerhub.settings"
    gc.disable()  # Loading makes no garbage, and collecting meanwhile costs a tenth of the start-up.
    try:
        django.setup()
    except (ImproperlyConfigured, ValueError) as error:
        sys.exit(f"error: {error}")
    gc.freeze()
    gc.set_threshold(20_000)  # Collect less often: most of a batch's objects are freed before then anyway.
    gc.enable()
    execute_from_command_line([sys.argv[0], *words])
