import atexit
import shutil
import tempfile
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from triggerhub.jobs.base import JobSettings
from triggerhub.jobs.environment import Variables, check_cwd, cwd_within, run_variables
from triggerhub.jobs.free_files import once_files_are_free
from triggerhub.jobs.process import describe_exit, run_process
from triggerhub.jobs.run import MAX_OUTPUT_BYTES, Context, JobError, Outcome, check_outputs
from triggerhub.jobs.scripts import other_script, programs, shell_script
from triggerhub.values.data import Text, load_json
from triggerhub.values.parameters import ArgumentError
from triggerhub.values.placeholders import PLACEHOLDER, as_text, fill, names_in
from triggerhub.values.settings import Misplaced, policy
from triggerhub.values.statuses import Status

MAX_VARIABLE_BYTES = 127 * 1024  # Linux takes 128 KiB, with the name.
USE_THE_ENVIRONMENT = "would be run as code; read it from the environment, as $TRIGGERHUB_ARG_<NAME> or through `env`"


class CommandJob(JobSettings):
    most_argument_bytes = MAX_VARIABLE_BYTES
    templated = ("command", "env")

    kind: Literal["command"] = "command"
    command: Annotated[list[Text], Field(min_length=1)] | None = None
    """The program and its arguments. No shell reads them."""
    shell: Text | None = None
    """A script for sh, in place of `command`. Several lines stop at a failure. Arguments: $TRIGGERHUB_ARG_<NAME>."""
    env: Variables = {}
    """Environment variables to add."""
    cwd: str | None = None
    """The folder to run in; left out, the manifest's."""

    @model_validator(mode="after")
    def _check_has_one_program(self) -> Self:
        if (self.command is None) == (self.shell is None):
            raise Misplaced("command", "give either `command` or `shell`")
        return self

    @model_validator(mode="after")
    @policy
    def _check_values_stay_text(self) -> Self:
        command = self.command or []
        for key, script in (("shell", self.shell), ("command", shell_script(command))):
            for name in names_in(script):
                raise Misplaced(key, f"the placeholder '{name}' in a shell script {USE_THE_ENVIRONMENT}")
        for name in self.free_text_in(other_script(command)):
            if self.parameters[name].type in ("string", "object", "array") and not self.parameters[name].pattern:
                raise Misplaced("command", f"the placeholder '{name}' in a script {USE_THE_ENVIRONMENT}")
        for name in self.free_text_in(programs(command)):
            raise Misplaced("command", f"'{name}' would let a caller choose the program; give it an enum")
        check_cwd(self.cwd)
        if len(set(map(_variable, self.parameters))) < len(self.parameters):
            raise Misplaced("parameters", "two names differ only in case, '-' or '_', and would share a variable")
        return self

    def anchored(self, folder: Path) -> Self:
        return self.model_copy(update={"cwd": cwd_within(folder, self.cwd)})

    @cached_property
    def _open_words(self) -> list[str]:
        """The words that start with a placeholder, before any `--`."""
        words = (self.command or [])[1:]
        return [word for word in words[: words.index("--") if "--" in words else None] if PLACEHOLDER.match(word)]

    def check_arguments(self, arguments: dict[str, Any]) -> None:
        for name, value in arguments.items():
            if not isinstance(value, int | float) and len(as_text(value).encode()) > MAX_VARIABLE_BYTES:
                raise ArgumentError(f"Argument '{name}' is larger than the 127 KiB that a command can be given.")
        texts = {name: value for name, value in arguments.items() if isinstance(value, str | None)}
        for word in self._open_words:
            names = self.free_text_in(word)
            chosen = [name for name in names if name in texts and texts[name] != self.parameters[name].default]
            if chosen and fill(word, dict.fromkeys(names_in(word), "x") | texts).startswith("-"):
                raise ArgumentError(f"Argument '{chosen[0]}' starts with '-', so it would be read as an option.")

    def run(self, context: Context) -> Outcome:
        output = _output_folder() / f"{context.execution_id}.{context.attempt}.json"
        environment = {
            **context.environment,
            **{name: fill(value, context.values) for name, value in self.env.items()},
            **{_variable(name): as_text(value) for name, value in context.arguments.items()},
            **run_variables(context),
            "TRIGGERHUB_OUTPUT": str(output),
        }
        command = [fill(word, context.values) for word in self.command or []] or _shell_command(self.shell or "")
        try:
            return run_process(command, self.cwd, environment, context, lambda code: _outcome(code, output))
        except BaseException:
            output.unlink(missing_ok=True)
            raise


def _shell_command(script: str) -> list[str]:
    """Several lines stop at the first failing command. One line runs as cron would run it."""
    return ["/bin/sh", "-ec" if "\n" in script.strip() else "-c", script]


def _variable(parameter: str) -> str:
    return f"TRIGGERHUB_ARG_{parameter.upper().replace('-', '_')}"


def _outcome(code: int, output: Path) -> Outcome:
    details = {"exit_code": code}
    error = describe_exit(code) if code else ""
    try:
        outputs = check_outputs(_take_outputs(output))
    except JobError as problem:
        return Outcome(Status.FAILED, error=error or str(problem), details=details)
    return Outcome(Status.FAILED if code else Status.SUCCESS, outputs, error, details)


def _take_outputs(output: Path) -> Any:
    try:
        with once_files_are_free(lambda: output.open("rb")) as file:
            written = file.read(4 * MAX_OUTPUT_BYTES)  # Room for indentation and escapes.
    except FileNotFoundError:
        return {}
    output.unlink()
    if len(written) == 4 * MAX_OUTPUT_BYTES:
        raise JobError(f"The outputs are too large: more than {MAX_OUTPUT_BYTES // 1024} KiB.")
    try:
        return load_json(written.strip() or b"{}")
    except ValueError as error:
        raise JobError(f"The outputs in $TRIGGERHUB_OUTPUT must be a JSON object, but are {error}.") from None


def _output_folder() -> Path:
    if not _private_folder().is_dir():  # The system may clean up temporary folders while a worker runs.
        _private_folder.cache_clear()
    return _private_folder()


@cache
def _private_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="triggerhub-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
