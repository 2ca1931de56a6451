"""An entry's command, as the keys of a job that runs it the way that Debian's cron does."""

import re
import shlex
from pathlib import PurePath
from typing import NamedTuple

from triggerhub.config.importing.draft import Data
from triggerhub.values.placeholders import PLACEHOLDER

DEFAULT_SHELL = "/bin/sh"
UP_TO_PERCENT = re.compile(r"(?:\\.?|[^\\%])*")
PREAMBLE = re.compile(r"""(cd\s+\S+\s*(&&|;)\s*|\w+=\S*\s+|[({]\s*)*["']?""")
SCRIPT_FILE = re.compile(r"[\w-]+(?=\.(?:sh|bash|py|pl|rb|php|js)\b)")


class CronCommand(NamedTuple):
    script: str
    input: str
    """What follows the first % that has no backslash."""

    @classmethod
    def of(cls, text: str) -> CronCommand:
        end = found.end() if (found := UP_TO_PERCENT.match(text)) else 0
        script = re.sub(r"\\([\\%])", r"\1", text[:end])
        input = re.sub(r"\\?%", lambda sign: "\n" if sign[0] == "%" else "%", text[end + 1 :])
        ending = "\n" if input and not input.endswith("\n") else ""
        return cls(re.sub(r"(?<!\\)[ \t]+$", "", script), input + ending)

    @property
    def title(self) -> str:
        """Its script file or, failing that, its program."""
        if found := SCRIPT_FILE.search(self.script):
            return found[0]
        program, *_ = re.split(r"""[\s"';|&<>]""", PREAMBLE.sub("", self.script, count=1))
        return PurePath(program).name

    def job_keys(self, shell: str) -> Data:
        if not self.input and not PLACEHOLDER.search(self.script):
            return {"shell": self.script} if shell == DEFAULT_SHELL else {"command": [shell, "-c", self.script]}
        feed = f"printf %s {shlex.quote(self.input)} | " if self.input else ""
        line = feed + shlex.join([shell, "-c", self.script])
        # The braces are inside single quotes, so '' between them prevents a placeholder and is ignored by the shell.
        return {"shell": re.sub(r"\{(?=\{)", "{''", line)}
