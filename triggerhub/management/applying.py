"""What the commands that read manifests share: their options, and saying what changed."""

import json
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator
from typing import Any

from triggerhub.actions.applying import Applied
from triggerhub.config.definitions import Report
from triggerhub.config.manifest_files import ManifestFiles
from triggerhub.config.references import stored
from triggerhub.management.base import assignment
from triggerhub.management.callers import Caller
from triggerhub.models import Trigger
from triggerhub.models.links import endpoint_of

SIGNS = {"create": "+", "delete": "-"}


def add_filling_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--namespace", help="for documents that name none")
    parser.add_argument(
        "--var", action="append", default=[], type=assignment, metavar="NAME=VALUE", help="fills {{ vars.NAME }}"
    )


def files_of(caller: Caller, paths: list[str], options: dict[str, Any]) -> ManifestFiles:
    return ManifestFiles(
        caller.given(paths), dict(options["var"]), options["namespace"], options.get("name"), not caller.is_remote
    )


def describe(applied: Applied) -> Iterator[str]:
    yield from diff(applied.report)
    for test in applied.backtests:
        yield f"Backtest of {test.trigger}. {test.sentence}"
        yield from (f"    {text}" for text in test.unknown[:-1])
    yield from summary(applied.report, applied.dry_run)


def diff(report: Report) -> Iterator[str]:
    for change in report.changes:
        state = f": {change.action}d" if change.action in ("enable", "disable") else ""
        yield f"{SIGNS.get(change.action, '~')} {change.kind} {change.address}{state}"
        for place, values in change.fields.items():
            old, new = ("(not set)" if value is None else json.dumps(value, ensure_ascii=False) for value in values)
            yield f"    {place}: {old} -> {new}"


def summary(report: Report, dry_run: bool = False) -> Iterator[str]:
    yield from (f"warning: {warning}" for warning in report.warnings)
    triggers = stored(Trigger, report.tokens)
    for address, token in report.tokens.items():
        yield f"Token for {address}, shown only now: {token}"
        yield f"    at {(endpoint_of(triggers[address]) or {}).get('url')}"
    counts = Counter(
        {"create": "created", "delete": "removed"}.get(change.action, "changed") for change in report.changes
    )
    tally = ", ".join(f"{count} {'to be ' if dry_run else ''}{action}" for action, count in counts.items())
    yield f"{tally or 'No changes'}." + (" This was a dry run; nothing was saved." if dry_run else "")
