import getpass
import os
import sys
from argparse import ArgumentParser, BooleanOptionalAction
from pathlib import Path
from typing import Any

from django.conf import settings
from tzlocal import get_localzone_name

from triggerhub.config.importing.beat import BeatImport
from triggerhub.config.importing.crontab import CrontabImport, machine_variables
from triggerhub.config.importing.draft import PAUSED, Draft
from triggerhub.config.manifest import Manifest
from triggerhub.ledger.state_import import import_state
from triggerhub.management.base import HubCommand
from triggerhub.values.errors import HubError
from triggerhub.values.names import DEFAULT_NAMESPACE
from triggerhub.values.roles import COMMAND_LINE


class Command(HubCommand):
    help = "Bring in what another system has."
    needs_hub = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        crontab = self.add_action(actions, "crontab", "print a manifest of a crontab's entries, paused")
        crontab.add_argument("file", type=Path, help="- reads standard input")
        crontab.add_argument(
            "--system", action=BooleanOptionalAction, help="it has a user column; left out, its path or entries tell"
        )
        crontab.add_argument("--user", help="whose crontab it is; left out, yours")
        crontab.add_argument("--timezone", help="the zone of the machine that ran it; left out, this machine's")
        crontab.add_argument(
            "--cron", choices=("debian", "cronie"), help="which cron ran it, since Debian's ignores CRON_TZ"
        )
        crontab.add_argument(
            "--environment", type=Path, metavar="FILE", help="that machine's /etc/environment; left out, this one's"
        )
        beat = self.add_action(actions, "celery-beat", "print a manifest of django-celery-beat's tasks, paused")
        beat.add_argument("url", help="that project's database, such as postgresql://user@host/name; it is only read")
        beat.add_argument("--broker-env", metavar="VARIABLE", help="where `apply` will find the project's broker URL")
        beat.add_argument(
            "--backend-env", metavar="VARIABLE", help="likewise its result backend's, to read errors from"
        )
        for printer in (crontab, beat):
            printer.add_argument("--namespace", default=DEFAULT_NAMESPACE, help="the manifest's namespace")
        state = self.add_action(actions, "state", "consume event ids from a JSON file, as uncertain; nothing is run")
        state.add_argument("file", type=Path)
        state.add_argument("--apply", action="store_true", help="store them, and keep an exact copy of the file")

    def perform(self, **options: Any) -> None:
        if options["action"] == "state":
            return self._state(options["file"], options["apply"])
        namespace = Manifest.parse({"namespace": options["namespace"]}).namespace
        if options["action"] == "crontab":
            draft = _crontab(options)
        else:
            draft = BeatImport(options["broker_env"], options["backend_env"]).read(options["url"])
        self.warn(*draft.notes)
        if not draft.triggers:
            raise HubError("There is nothing that can be imported.")
        self.print_json(draft.manifest(namespace)) if self.json else self.stdout.write(draft.as_yaml(namespace))
        return self.warn(f"Triggers imported: {len(draft.triggers)}. {PAUSED}")

    def _state(self, file: Path, apply: bool) -> None:
        self.open_hub()
        report = import_state(file, apply, COMMAND_LINE.name)
        lines = (
            f"{name}: {ids['new']} new ids, {ids['already_consumed']} consumed already"
            for name, ids in report["triggers"].items()
        )
        end = f"Imported. A copy of the file is at {report['backup']}." if apply else "Nothing was stored; add --apply."
        self.show(report, *lines, end)


def _crontab(options: dict[str, Any]) -> Draft:
    file, system, user, timezone = (options[key] for key in ("file", "system", "user", "timezone"))
    raw = sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()
    path = file.absolute()
    if system is None and (path.parent.name == "cron.d" or path == Path("/etc/crontab")):
        system = True
    owner = user or (path.name if "/spool/cron/" in str(path) else getpass.getuser())
    environment = options["environment"] or Path("/etc/environment")
    variables = machine_variables(environment.read_bytes()) if options["environment"] or environment.is_file() else {}
    return CrontabImport(timezone or _host_zone(), owner, system, options["cron"], variables).read(raw)


def _host_zone() -> str:
    os.environ["TZ"] = settings.HUB_HOST_TZ  # Django has put its own zone there.
    try:
        if zone := get_localzone_name():
            return zone
    except KeyError, ValueError:  # The machine's settings name several zones, or an unknown one.
        pass
    finally:
        os.environ["TZ"] = settings.TIME_ZONE
    raise HubError("This machine's time zone cannot be told; give it with --timezone.")
