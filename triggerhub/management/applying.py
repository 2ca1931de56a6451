"""Loading a manifest from the command line, and saying what that changed."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from triggerhub.config.definitions import Definitions, Report
from triggerhub.config.manifest import blaming
from triggerhub.config.references import stored
from triggerhub.config.saving import save
from triggerhub.models import Trigger
from triggerhub.models.links import endpoint_of
from triggerhub.values.roles import COMMAND_LINE

SIGNS = {"create": "+", "delete": "-"}


def apply(path: Path, definitions: Definitions, prune: bool = False, dry_run: bool = False) -> Report:
    with blaming(path):
        return save(definitions, COMMAND_LINE, prune=prune, dry_run=dry_run)


def dump(report: Report) -> dict[str, Any]:
    return {
        "changes": [change.dump() for change in report.changes],
        "warnings": report.warnings,
        "tokens": {str(address): token for address, token in report.tokens.items()},
    }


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
