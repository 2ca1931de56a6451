from argparse import ArgumentParser
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from triggerhub.config.compatibility import check_fit
from triggerhub.config.definitions import Definitions, at
from triggerhub.config.manifest_files import ManifestFiles
from triggerhub.ledger.archive_file import open_archive
from triggerhub.management import applying
from triggerhub.management.base import HubCommand
from triggerhub.values.data import load_json
from triggerhub.values.errors import HubError
from triggerhub.values.limits import Limits
from triggerhub.values.names import Address


class Command(HubCommand):
    help = "Describe a manifest with the limits in force, a trace, or an archive. It needs no hub."
    needs_hub = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        applying.add_filling_arguments(parser)

    def perform(self, **options: Any) -> None:
        path = options["file"]
        with path.open("rb") as file:
            head = file.read(100)
        if head.startswith(b"SQLite format 3"):
            self._archive(path)
        elif b'"triggerhub_trace"' in head:
            self._traces(path)
        else:
            self._manifest(applying.files_of(self.caller, [str(path)], options))

    def _archive(self, path: Path) -> None:
        with open_archive(path) as archive:
            found = archive.summary()
        self.show(
            {"file": "archive", **found},
            f"An archive of {found['decisions']} decisions and {found['executions']} executions.",
            *([f"From {found['first']} to {found['last']}."] if found["first"] else []),
            *(f"  {name}: {count}" for name, count in found["triggers"].items()),
        )

    def _traces(self, path: Path) -> None:
        try:
            traces = load_json(path.read_bytes())["traces"]
            lines = [line for trace in traces for line in _trace_lines(trace)]
        except (ValueError, KeyError, TypeError) as error:
            raise HubError(f"{path} is a damaged trace: {error}") from None
        self.show({"file": "trace", "traces": traces}, *lines)

    def _manifest(self, files: ManifestFiles) -> None:
        definitions = files.definitions()
        with files.locating_errors():
            triggers = [_describe(definitions, address) for address in definitions.triggers]
        jobs = [
            {"name": str(address), "kind": job.kind, "limits": dict(job.limits_in_force)}
            for address, job in definitions.jobs.items()
        ]
        sources = list(map(str, definitions.sources))
        if self.json:
            return self.print_json({"file": "manifest", "sources": sources, "jobs": jobs, "triggers": triggers})
        self.print(f"A manifest of {len(sources)} sources, {len(jobs)} jobs and {len(triggers)} triggers.")
        keys = ("name", "type", "job", "cooldown_seconds", "when_busy")
        rows = [(*(row[key] for key in keys), *row["limits"].values(), row["when"]) for row in triggers]
        self.print_table([key.upper() for key in (*keys, *Limits.model_fields, "when")], rows)
        return self.warn(*(f"warning: {row['name']}: {text}" for row in triggers for text in row["warnings"]))


def _describe(definitions: Definitions, address: Address) -> dict[str, Any]:
    trigger = definitions.triggers[address]
    job = definitions.jobs.get(Address.of(trigger.job or "", address.namespace))
    if job:
        with at("triggers", address):
            check_fit(trigger, job)
    elsewhere = [] if job else [f"Its job, {trigger.job}, is not in this file, so the job's limits are not shown."]
    return {
        "name": str(address),
        "type": trigger.type,
        "job": trigger.job,
        "when": trigger.summary(),
        "cooldown_seconds": int(trigger.cooldown.total_seconds()),
        "when_busy": trigger.busy_policy,
        "limits": trigger.limits.within(job.limits_in_force if job else Limits()),
        "warnings": trigger.warnings(datetime.now(UTC)) + elsewhere,
    }


def _trace_lines(trace: dict[str, Any]) -> Iterator[str]:
    execution = trace["execution"]
    yield f"Execution {execution['id']} of job {execution['job']}: {execution['status']}"
    yield from (f"  {step['at']}  {step['step']:<13}  {step['message']}" for step in trace["steps"])
