"""The lines of a crontab: settings, and entries with the settings that are in force for them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from triggerhub.values.errors import HubError

SETTING = re.compile(r"""(?P<name>"[^"=]+"|'[^'=]+'|[^\s="']+)[ \t]*=[ \t]*(?P<value>.*?)[ \t]*""")
ENTRY = re.compile(r"(?P<schedule>@\S+|[\d*~-][^ \t]*(?:[ \t]+[^ \t]+){4})[ \t]+(?P<rest>[^ \t].*)")
COLUMN_TITLES = re.compile(r"m\s+h\s+dom\s")


class Line(NamedTuple):
    number: int
    text: str

    @property
    def place(self) -> str:
        return f"line {self.number}"


class Setting(NamedTuple):
    line: Line
    name: str
    value: str


class Entry(NamedTuple):
    line: Line
    schedule: str
    rest: str
    """The command; in a system crontab, with a user before it."""
    variables: dict[str, str]
    comment: str
    """From the line above."""


def read_lines(raw: bytes) -> Iterator[Setting | Entry | Line]:
    """A bare Line is one that cron would not understand."""
    variables: dict[str, str] = {}
    comment = ""
    for number, text in enumerate(re.split(r"\r\n?|\n", _text(raw)), 1):
        line = Line(number, text.lstrip(" \t"))
        if line.text.startswith("#"):
            comment = _description(line.text.strip("# \t"))
            continue
        if found := SETTING.fullmatch(line.text):
            setting = Setting(line, _unquoted(found["name"]), _unquoted(found["value"]))
            variables = variables | {setting.name: setting.value}
            yield setting
        elif found := ENTRY.fullmatch(line.text):
            yield Entry(line, " ".join(found["schedule"].split()), found["rest"], variables, comment)
        elif line.text:
            yield line
        comment = ""


def _text(raw: bytes) -> str:
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        number = raw.count(b"\n", 0, error.start) + 1
        raise HubError(f"Line {number} of the crontab is not UTF-8 text; convert the file with iconv.") from None


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text


def _description(comment: str) -> str:
    """The comment as a description. Empty for the usual header, or for a commented-out line."""
    switched_off = SETTING.fullmatch(comment) or (ENTRY.fullmatch(comment) and re.match(r"@|\S+\s+[\d*]", comment))
    return "" if switched_off or COLUMN_TITLES.match(comment) else comment
