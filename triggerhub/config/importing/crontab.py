"""A user's or the system's crontab, as a manifest."""

import getpass
import os
import pwd
import re
import shutil
from dataclasses import dataclass, field

from croniter.croniter import DOW_ALPHAS, M_ALPHAS

from triggerhub.config.importing.cron_command import DEFAULT_SHELL, CronCommand
from triggerhub.config.importing.crontab_lines import Entry, Setting, read_lines
from triggerhub.config.importing.draft import Draft, NotImported, refuse_placeholders

DEFAULT_PATH = "/usr/bin:/bin"
USER_COLUMN = re.compile(r"(?P<user>[A-Za-z_][\w.-]*)[ \t]+(?P<command>[^ \t].*)")
MAIL_OPTION = re.compile(r"^-n[ \t]+")  # With it, cronie mails the output only after a failure.
ASSIGNMENT = re.compile(r"""^[ \t]*(?:export +)?(\w+)=(["']?)([^#\r\n]*?)\2[ \t]*(?:#.*)?\r?$""", re.MULTILINE)
SHELL_WORDS = {"case", "cd", "command", "eval", "exec", "export", "for", "if", "set", "source", "time", "trap"}
SHELL_WORDS |= {"ulimit", "umask", "unset", "until", "while"}
FOR_CRON_ITSELF = {
    "MAILTO": "output is not mailed but kept in each execution's log; a `notify` job can report failures",
    "RANDOM_DELAY": "starts are not delayed; a trigger's `jitter` does that",
}


@dataclass
class CrontabImport:
    timezone: str
    """The host's."""
    owner: str
    """Whose crontab it is, if it has no user column."""
    system: bool | None = None
    """Whether it has a user column; None means guess from the entries."""
    cron: str | None = None
    """debian or cronie, if that is known."""
    machine: dict[str, str] = field(default_factory=dict)
    """The variables of /etc/environment, which cron loads through PAM."""
    draft: Draft = field(default_factory=Draft)

    def read(self, raw: bytes) -> Draft:
        lines = list(read_lines(raw))
        if self.system is None and _name_users([line for line in lines if isinstance(line, Entry)]):
            self.system = True
            self.draft.note("all lines", "the word after each schedule is read as a user; --no-system says otherwise")
        for line in lines:
            if isinstance(line, Entry):
                try:
                    self._add(line)
                except NotImported as cause:
                    self.draft.note(line.line.place, f"not imported: {cause}: {line.line.text}")
            elif not isinstance(line, Setting):
                self.draft.note(
                    line.place, f"not imported: neither a setting nor a schedule and a command: {line.text}"
                )
            elif line.name in FOR_CRON_ITSELF and line.value:
                self.draft.note(line.line.place, f"{line.line.text.rstrip()}: {FOR_CRON_ITSELF[line.name]}")
        return self.draft

    def _add(self, entry: Entry) -> None:
        if entry.schedule == "@reboot":
            raise NotImported("the hub has no trigger for a machine's start")
        user, command = self._user_and_command(entry)
        refuse_placeholders(self.machine | entry.variables, "variables")
        env = {"SHELL": DEFAULT_SHELL, "PATH": DEFAULT_PATH, "HOME": _home_of(user) or "/", "TZ": self.timezone}
        env |= self.machine | entry.variables | {"LOGNAME": user}
        described = {"description": entry.comment} if entry.comment else {}
        job = {"kind": "command", **described, **command.job_keys(env["SHELL"]), "cwd": env["HOME"], "env": env}
        zone = (self.cron != "debian" and entry.variables.get("CRON_TZ")) or self.timezone
        trigger = {"type": "cron", "cron": entry.schedule, "timezone": zone, "catch_up": "none"}
        name = self.draft.add(command.title, job, trigger)
        for doubt in self._doubts(entry, user, command, env):
            self.draft.note(entry.line.place, f"{name}: {doubt}")

    def _user_and_command(self, entry: Entry) -> tuple[str, CronCommand]:
        if not self.system:
            return self.owner, CronCommand.of(MAIL_OPTION.sub("", entry.rest))
        if not (found := USER_COLUMN.fullmatch(entry.rest)):
            raise NotImported("a system crontab needs a user and a command after the schedule")
        return found["user"], CronCommand.of(MAIL_OPTION.sub("", found["command"]))

    def _doubts(self, entry: Entry, user: str, command: CronCommand, env: dict[str, str]) -> list[str]:
        doubts = []
        if user != getpass.getuser() or self.system:
            doubts.append(f"it runs as the hub's worker does, not necessarily as {user}")
        if not _home_of(user) and "HOME" not in entry.variables:
            doubts.append(f"{user} has no account on this machine, so HOME and `cwd` are /")
        elif not os.path.isdir(env["HOME"]):  # noqa: PTH112  Path.is_dir raises for a folder that we may not see.
            doubts.append(f"its `cwd`, {env['HOME']}, is no folder on this machine")
        if entry.variables.get("CRON_TZ") and not self.cron:
            doubts.append("it follows CRON_TZ, as in cronie; Debian's cron ignores that, so for it add --cron debian")
        if command.input:
            doubts.append("as in cron, what follows a % without a backslash is its standard input")
        if _runs_backwards(entry.schedule):
            doubts.append("a range that runs backwards wraps around here, while Debian's cron finds nothing in it")
        if self.system is None and (word := _first_word(entry)) and not _is_program(word, env["PATH"]):
            doubts.append(f"{word} is no program on its PATH on this machine; if it is a user, add --system")
        return doubts


def machine_variables(raw: bytes) -> dict[str, str]:
    """From /etc/environment, in which nothing is expanded."""
    return {name: value for name, _, value in ASSIGNMENT.findall(raw.decode("utf-8-sig", errors="replace"))}


def _home_of(user: str) -> str | None:
    try:
        return pwd.getpwnam(user).pw_dir
    except KeyError:
        return None


def _name_users(entries: list[Entry]) -> bool:
    """Whether the entries start with user names. Names that are also programs, such as mail, are no evidence."""
    words = [_first_word(entry) for entry in entries]
    return all(words) and any(word and _home_of(word) and not _is_program(word, DEFAULT_PATH) for word in words)


def _first_word(entry: Entry) -> str | None:
    return found["user"] if (found := USER_COLUMN.fullmatch(entry.rest)) else None


def _is_program(word: str, path: str) -> bool:
    return word in SHELL_WORDS or shutil.which(word, path=path) is not None


def _runs_backwards(schedule: str) -> bool:
    ranges = re.findall(r"(\w+)-(\w+)", schedule.lower())
    return any(_number(first) > _number(last) for first, last in ranges)


def _number(word: str) -> int:
    return int(word) if word.isdecimal() else (DOW_ALPHAS | M_ALPHAS).get(word, 0)
