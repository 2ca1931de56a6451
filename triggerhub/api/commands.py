"""The command line's own commands, run here for a remote caller under its role."""

from typing import Annotated, Any

from django.core.management import CommandError, get_commands, load_command_class
from django.core.management.base import OutputWrapper
from pydantic import Base64Bytes, Field
from rest_framework.request import Request
from rest_framework.response import Response

from triggerhub.api.applying import body_limit
from triggerhub.api.base import Endpoint, documented
from triggerhub.ledger.records import Record
from triggerhub.management.base import HubCommand, Progress
from triggerhub.management.callers import NotSent, RemoteCaller
from triggerhub.values.data import check_storable
from triggerhub.values.errors import HubError, Invalid, suggest
from triggerhub.values.given_files import Given, GivenFile
from triggerhub.values.settings import Settings


class SentFile(Settings):
    path: str
    name: str
    content: Annotated[Base64Bytes, Field(strict=False)]


class SentPath(Settings):
    name: str
    files: list[SentFile]


class Invocation(Settings):
    words: Annotated[list[str], Field(min_length=1, max_length=2000)]
    """What follows `triggerhub`."""
    paths: dict[str, SentPath] = {}
    """What an earlier answer's `needs_paths` asked for."""
    variables: dict[str, str | None] = {}
    """Likewise for `needs_variables`."""
    progress: Progress | None = None
    """That of the last answer, to go on following."""


class Ran(Record):
    output: list[tuple[str, str]] = []
    """Pieces of stdout and stderr, in order."""
    exit_status: int = 0
    progress: dict[str, Any] | None = None
    needs_paths: list[str] = []
    needs_variables: list[str] = []


class Capture:
    def __init__(self, stream: str, output: list[tuple[str, str]]) -> None:
        self._stream, self._output = stream, output

    def write(self, text: str) -> None:
        self._output.append((self._stream, text))


class Commands(Endpoint):
    @documented(Invocation, Ran)
    def post(self, request: Request) -> Response:
        """What `triggerhub --remote` calls. Its shape may change; programs should use the other endpoints."""
        data = self.json(body_limit(self.access))
        try:
            check_storable(data)
        except ValueError as error:
            raise Invalid({"": f"The command {error}."}) from None
        invocation = Invocation.parse(data)
        output: list[tuple[str, str]] = []
        try:
            ran = Ran(progress=self._run(invocation, output))
        except NotSent as missing:
            return Response(Ran(needs_paths=list(missing.paths), needs_variables=list(missing.variables)).dump())
        except (HubError, CommandError) as error:
            output.append(("stderr", f"error: {str(error).removeprefix('Error: ')}\n"))
            ran = Ran(exit_status=2 if isinstance(error, CommandError) else 1)
        return Response(ran.dump() | {"output": output})

    def _run(self, invocation: Invocation, output: list[tuple[str, str]]) -> dict[str, Any] | None:
        name, *arguments = invocation.words
        command = _load(name)
        paths = {
            path: Given([GivenFile(**dict(file)) for file in sent.files], sent.name)
            for path, sent in invocation.paths.items()
        }
        command.caller = RemoteCaller(self.access, paths, invocation.variables)
        command.stdout, command.stderr = (OutputWrapper(Capture(one, output)) for one in ("stdout", "stderr"))  # type: ignore[arg-type]
        try:
            options = vars(command.create_parser("triggerhub", name).parse_args(arguments))
        except SystemExit:
            raise CommandError("For help, give --help in full.") from None
        command.json = options["json"]
        progress = command.follow(invocation.progress, **options) if invocation.progress else command.perform(**options)
        return progress.model_dump(mode="json") if progress else None


def _load(name: str) -> HubCommand:
    if name not in (known := get_commands()):
        raise HubError(f"There is no command {name[:100]!r}{suggest(name[:100], known) or '.'}")
    command = load_command_class(known[name], name) if known[name] in ("triggerhub", "monitoring") else None
    if not (isinstance(command, HubCommand) and command.works_remotely):
        raise HubError(f"`{name}` works only on the hub's own machine, without a remote.")
    return command
