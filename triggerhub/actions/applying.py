"""Applying manifests, for the command line and the API."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from triggerhub.config.definitions import Definitions, Report
from triggerhub.config.manifest_files import ManifestFiles
from triggerhub.config.references import stored
from triggerhub.config.saving import save
from triggerhub.ledger.backtest import Backtest, backtest
from triggerhub.ledger.backtest_job import job_after
from triggerhub.models import Secret, Trigger
from triggerhub.values.errors import Invalid
from triggerhub.values.roles import ADMIN, EVERYWHERE, VIEWER, Access

MOST_BACKTESTS = 20


@dataclass
class Applied:
    report: Report = field(default_factory=Report)
    dry_run: bool = False
    backtests: list[Backtest] = field(default_factory=list)

    def dump(self) -> dict[str, Any]:
        return {
            "changes": [change.dump() for change in self.report.changes],
            "warnings": self.report.warnings,
            "tokens": {str(address): token for address, token in self.report.tokens.items()},
            "dry_run": self.dry_run,
            "backtests": [test.dump() for test in self.backtests],
        }


def apply(
    access: Access,
    files: ManifestFiles,
    environment: Mapping[str, str | None],
    prune: bool = False,
    dry_run: bool = False,
) -> Applied:
    """A viewer of all namespaces may make a dry run, so that a pull request needs no admin's token."""
    if prune and files.is_nameless:
        raise Invalid({"--prune": "needs --name for standard input, to know which definitions are its own"})
    definitions = files.definitions(environment)
    if dry_run and access.allows(VIEWER) and not access.allows(ADMIN):
        access = Access(access.name, {EVERYWHERE: ADMIN})
        ignore_secret_values(definitions)  # The diff would tell whether a guess at one is right.
    for namespace in sorted(definitions.namespaces):
        access.require(ADMIN, namespace)
    with files.locating_errors():
        report = save(definitions, access, prune=prune, dry_run=dry_run)
    return Applied(report, dry_run, _backtests(access, definitions, report) if dry_run else [])


def ignore_secret_values(definitions: Definitions) -> None:
    """For a dry run: a stored secret keeps its value, and a new one gets a made-up one."""
    existing = stored(Secret, definitions.secrets)
    for address, secret in definitions.secrets.items():
        if secret.env or secret.value:
            value = None if address in existing else "c2VjcmV0"  # Base64, as some webhook schemes need.
            definitions.secrets[address] = secret.model_copy(update={"value": value})


def _backtests(access: Access, definitions: Definitions, report: Report) -> list[Backtest]:
    changed = [change.address for change in report.changes if (change.action, change.kind) == ("update", "trigger")]
    tests = []
    for address, trigger in stored(Trigger, changed[:MOST_BACKTESTS]).items():
        with suppress(Invalid):  # It may name a calendar that only this manifest has.
            edited = definitions.triggers[address]
            tests.append(backtest(trigger, edited, job_after(access, trigger, edited, definitions.jobs)))
    return [test for test in tests if test.events or test.firings_after]
