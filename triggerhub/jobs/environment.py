"""The folder and variables of a job that runs on the worker's own machine."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import StringConstraints

from triggerhub.jobs.run import Context
from triggerhub.values.data import Text
from triggerhub.values.placeholders import names_in
from triggerhub.values.settings import Misplaced

Variables = dict[Annotated[str, StringConstraints(pattern=r"^[^=]+$")], Text]


def check_cwd(cwd: str | None) -> None:
    for name in names_in(cwd):
        raise Misplaced("cwd", f"takes no placeholder such as '{name}'")


def cwd_within(folder: Path, cwd: str | None) -> str:
    return str(folder / os.path.expanduser(cwd or ""))  # noqa: PTH111  Path's raises for an unknown user.


def run_variables(context: Context) -> dict[str, str]:
    trace = {name.upper(): value for name, value in context.trace.items()}
    return {"TRIGGERHUB_EXECUTION_ID": context.execution_id, "TRIGGERHUB_ATTEMPT": str(context.attempt)} | trace
