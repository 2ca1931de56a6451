"""The values that an upstream job can pass on, judging by its definition and its latest runs."""

import json
import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any, NamedTuple

from django.utils.text import Truncator

from triggerhub.ledger.filters import choices
from triggerhub.models import Execution, Job
from triggerhub.values.parameters import Parameter
from triggerhub.values.paths import MISSING, find
from triggerhub.values.placeholders import as_text

MOST_PATHS = 100
OUTPUTS, ARGUMENTS, ITEMS = "$.outputs", "$.arguments", "$.items[*]"


class Candidate(NamedTuple):
    job: Job
    runs: list[Execution]
    """Its latest runs, newest first."""
    per_item: frozenset[str] | None = None
    """The arguments that it takes from the items of a list; None if no trigger fans out to it."""
    waits_for_all: bool = False

    @property
    def outputs(self) -> str:
        """The path of its outputs."""
        return f"{ITEMS}.outputs" if self.waits_for_all else OUTPUTS

    def lists(self) -> list[str]:
        """The paths that are known to hold a list."""
        outputs = (path for path, _ in islice(leaves(self.outputs, self._last_outputs()), MOST_PATHS))
        seen = [path for path in outputs if any(isinstance(value, list) for value in self.values(path))]
        return seen + [path for path, parameter in self._arguments().items() if parameter.type == "array"]

    def offers(self, parameter: str) -> Iterator[tuple[str, list[tuple[str, str]]]]:
        """Groups of paths, with their labels."""
        seen = dict(islice(leaves(self.outputs, self._last_outputs()), MOST_PATHS))
        expected = path_to(self.outputs, parameter)
        groups = {
            "Arguments": choices(*self._arguments()),
            "Last outputs": list((seen | {expected: seen.get(expected, f"{expected} (not seen yet)")}).items()),
            "Configuration": list(islice(leaves("$.config", self._config()), MOST_PATHS)),
            "Execution": choices("$.job", "$.status", "$.execution_id"),
        }
        return ((title, options) for title, options in groups.items() if options)

    def suggestion(self, name: str, parameter: Parameter, statuses: Collection[str]) -> str:
        """An output or argument of the same name that would work, if there is one."""
        output, argument = path_to(self.outputs, name), path_to(ARGUMENTS, name)
        seen = any(self.values(output)) if self.waits_for_all else not self.lacking(output, statuses)
        present = [output] * seen + [argument] * (argument in self._arguments())
        return next((path for path in present if not self.misfit(path, parameter)), "")

    def values(self, path: str, status: str | None = None) -> list[Any]:
        """The values that the path is known to have had, newest first."""
        fixed = {"job": self.job.name, "config": self._config()}
        runs = [
            {"arguments": run.arguments, "outputs": run.outputs, "status": run.status, "execution_id": str(run.id)}
            for run in self.runs
            if status in (None, run.status)
        ]
        if self.waits_for_all:  # Each run stands for a group of one.
            runs = [run | {"outputs": {}, "items": [run]} for run in runs]
        found = [value for payload in [*runs, fixed] if (value := find(path, payload)) is not MISSING]
        declared = self._arguments().get(path)
        return [*found, declared.default] if declared and declared.default is not None else found

    def lacking(self, path: str, statuses: Collection[str]) -> list[str]:
        """Those of the statuses with which the job has never been seen to produce this output."""
        return [status for status in statuses if path.startswith(OUTPUTS) and not self.values(path, status)]

    def misfit(self, path: str, parameter: Parameter) -> str:
        """Why the parameter would refuse the value at the path, as the end of a sentence. Empty if it might fit."""
        if declared := self._arguments().get(path):
            if declared.type != parameter.type and {declared.type, parameter.type} != {"integer", "number"}:
                return f"must be of type {parameter.type}, not {declared.type}"
            examples = declared.enum or []
        elif path.startswith(ITEMS):
            examples, parameter = [[]], Parameter(type=parameter.type)
        elif path.startswith(OUTPUTS):  # An output's value varies, so check only its type.
            examples, parameter = self.values(path), Parameter(type=parameter.type)
        else:
            examples = {"$.status": ["success", "failed", "stopped"]}.get(path) or self.values(path) or [""]
        return objection(parameter, examples)

    def _arguments(self) -> dict[str, Parameter]:
        parameters = self.job.settings.parameters
        listed = [name for name in parameters if self.waits_for_all and name in (self.per_item or ())]
        shared = {path_to(ARGUMENTS, name): parameter for name, parameter in parameters.items() if name not in listed}
        return shared | {path_to(f"{ITEMS}.arguments", name): Parameter(type="array") for name in listed}

    def _last_outputs(self) -> dict[str, Any]:
        return {key: value for run in reversed(self.runs) for key, value in run.outputs.items()}

    def _config(self) -> dict[str, Any]:
        return {key: value for key, value in self.job.settings.public_config.items() if key != "parameters"}


def objection(parameter: Parameter, examples: list[Any]) -> str:
    """Why the parameter refuses the first example, if it refuses them all."""
    causes = []
    for example in (example for example in examples if example is not None):
        try:
            parameter.accept(example)
        except ValueError as error:
            causes.append(str(error))
        else:
            return ""
    return next(iter(causes), "")


def leaves(parent: str, mapping: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in mapping.items():
        path = path_to(parent, key)
        yield path, f"{path} = {Truncator(as_text(value)).chars(40)}"
        if isinstance(value, dict):
            yield from leaves(path, value)


def path_to(parent: str, key: str) -> str:
    return f"{parent}.{key}" if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) else f"{parent}[{json.dumps(key)}]"
