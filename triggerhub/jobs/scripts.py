"""Finds the words of a command that something will run as code, also behind `env`, `sudo` or `docker run`."""

import re
from itertools import pairwise
from pathlib import Path

SHELL = re.compile(r"(ba|da|z|k|a|fi|c|tc)?sh|su|runuser")
INTERPRETER = re.compile(r"(python|pypy|perl|ruby|node|php)[\d.]*")
OPTION = re.compile(r"[-+][\w-]*")


def shell_script(command: list[str]) -> list[str]:
    """The script of `sh -c`."""
    scripts = []
    for index in _places(command, SHELL):
        takes_user, inline = Path(command[index]).name in ("su", "runuser"), False
        for before, word in pairwise(command[index:]):
            inline |= bool(re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*|--command", word))
            if word.startswith("--command=") or not (OPTION.fullmatch(word) or re.fullmatch(r"[-+][a-z]*[oO]", before)):
                scripts += [word] if inline or word.startswith("--command=") else []
                if inline or not takes_user:
                    break  # What follows are the script's own arguments.
    return scripts


def other_script(command: list[str]) -> list[str]:
    """The script of `python -c` and its like, and all that `ssh` hands to a shell on the other side."""
    scripts = [word for index in _places(command, re.compile("ssh")) for word in command[index + 1 :]]
    for index in _places(command, INTERPRETER):
        for before, word in pairwise(command[index:]):
            if re.fullmatch(r"-[a-zA-Z]*[ceErp]|--eval|--print", before):
                scripts.append(word)
            if word == "-m" or not (word.startswith("-") or before in ("-W", "-X")):
                break
    return scripts


def _places(command: list[str], programs: re.Pattern[str]) -> list[int]:
    return [index for index, word in enumerate(command) if programs.fullmatch(Path(word).name)]
