"""Who runs a command: someone on the hub's machine, or someone elsewhere with a token."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from triggerhub.values.data import load_json
from triggerhub.values.errors import HubError, Invalid
from triggerhub.values.given_files import Given, read_given
from triggerhub.values.roles import COMMAND_LINE, Access


@dataclass
class Caller:
    access: Access = COMMAND_LINE
    is_remote: ClassVar[bool] = False

    def given(self, paths: Sequence[str]) -> list[Given]:
        return [read_given(path) for path in paths]

    def variables(self, names: Collection[str]) -> dict[str, str | None]:
        return {name: os.environ.get(name) for name in names}

    def json(self, option: str, text: str) -> Any:
        """From the text itself, or from the file that it names after an @."""
        try:
            return load_json(self._read(text[1:]) if text.startswith("@") else os.fsencode(text))
        except ValueError as error:
            raise Invalid({option: f"is {error}"}) from None

    def _read(self, path: str) -> bytes:
        (given,) = self.given([path])
        if given.name.endswith("/") or len(given.files) != 1:
            raise HubError(f"{path} is a folder, not a file.")
        return given.files[0].content


class NotSent(Exception):
    """Asks a remote caller to resend the command with these files and variables. Raised before any change."""

    def __init__(self, paths: Sequence[str] = (), variables: Sequence[str] = ()) -> None:
        self.paths, self.variables = paths, variables


class RemoteCaller(Caller):
    """Can read only what it sent, and never the files or variables of the hub's own machine."""

    is_remote = True

    def __init__(self, access: Access, paths: dict[str, Given], variables: dict[str, str | None]) -> None:
        self.access, self._paths, self._variables = access, paths, variables

    def given(self, paths: Sequence[str]) -> list[Given]:
        if missing := sorted(set(paths) - self._paths.keys()):
            raise NotSent(paths=missing)
        return [self._paths[path] for path in paths]

    def variables(self, names: Collection[str]) -> dict[str, str | None]:
        if missing := sorted(set(names) - self._variables.keys()):
            raise NotSent(variables=missing)
        return {name: self._variables[name] for name in names}
