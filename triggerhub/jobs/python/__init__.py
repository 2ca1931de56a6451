"""A function of the user's, called in a warm process of their own interpreter."""

import os
import re
import sys
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from pydantic import model_validator

from triggerhub.jobs.base import JobSettings
from triggerhub.jobs.environment import Variables, check_cwd, cwd_within, run_variables
from triggerhub.jobs.python.interpreter import Setup
from triggerhub.jobs.python.pool import processes
from triggerhub.jobs.run import Context, JobError, Outcome, check_outputs
from triggerhub.values.placeholders import fill, names_in, secrets_in
from triggerhub.values.settings import Misplaced
from triggerhub.values.statuses import Status

DOTTED = r"[^\W\d]\w*(?:\.\w+)*"


class PythonJob(JobSettings):
    templated = ("env",)

    kind: Literal["python"] = "python"
    function: str
    """As module:name, such as shop.reports:build. It gets the arguments as keywords."""
    python: str | None = None
    """Your project's interpreter, 3.10 or later, such as .venv/bin/python; left out, the hub's own."""
    django: str | None = None
    """A settings module, such as shop.settings, to set Django up with first."""
    env: Variables = {}
    """Environment variables to add."""
    cwd: str | None = None
    """The folder to run in and import from; left out, the manifest's."""

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if not re.fullmatch(f"{DOTTED}:{DOTTED}", self.function) or ".py:" in self.function:
            raise Misplaced("function", "must be a module and a name in it, such as shop.reports:build")
        if self.django is not None and (not re.fullmatch(DOTTED, self.django) or self.django.endswith(".py")):
            raise Misplaced("django", "must be a settings module, such as shop.settings")
        for name in names_in(self.python):
            raise Misplaced("python", f"takes no placeholder such as '{name}'")
        check_cwd(self.cwd)
        return self

    def anchored(self, folder: Path) -> Self:
        return self.model_copy(update={"cwd": cwd_within(folder, self.cwd)})

    @cached_property
    def _secret_variables(self) -> frozenset[str]:
        return frozenset(name for name, value in self.env.items() if secrets_in(value))

    def run(self, context: Context) -> Outcome:
        setup = Setup(
            python=os.path.expanduser(self.python) if self.python else sys.executable,  # noqa: PTH111
            cwd=self.cwd,
            django=self.django,
            variables=frozendict(context.environment | {k: fill(v, context.values) for k, v in self.env.items()}),
            secret_variables=self._secret_variables,
        )
        request = {"function": self.function, "arguments": context.arguments, "variables": run_variables(context)}
        reply = processes.call(setup, request, context)
        if "error" in reply:
            return Outcome(Status.FAILED, error=reply["error"], work_done=reply.get("returned", False))
        try:
            return Outcome(Status.SUCCESS, check_outputs(reply["outputs"]))
        except JobError as error:
            return Outcome(Status.FAILED, error=str(error), work_done=True)
